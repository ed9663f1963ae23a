package load

// moreFormats are tried after OpenEnv and NeMo Gym.
func moreFormats() []Format { return nil }
