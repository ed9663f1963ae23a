// Package version names this build of rollsift.
package version

// Number is the release that this source belongs to.
const Number = "0.2.0"
