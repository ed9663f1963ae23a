package load

// moreFormats are tried after OpenEnv and NeMo Gym, those with the most particular keys first.
func moreFormats() []Format {
	return []Format{arealFormat(), arenaFormat()}
}
