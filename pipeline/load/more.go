package load

import "slices"

// moreFormats are tried after OpenEnv and NeMo Gym, those with the most particular keys first.
func moreFormats() []Format {
	return slices.Concat([]Format{arealFormat(), arenaFormat(), harborFormat()}, verifiersFormats(), sweAgentFormats(), chatFormats())
}
