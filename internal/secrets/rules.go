package secrets

import "strings"

// The kinds that are treated apart from the rest.
const (
	privateKeyKind = "private_key"
	emailKind      = "email"
	homeFolderKind = "home_folder"
	userKind       = "pattern_"
)

// A matcher is given an anchor's place in a text, and returns the secret's. An empty span means none.
type matcher func(text string, at, after int) (start, end int)

type rule struct {
	kind string
	// anchor has at least three bytes, and is in lower case if anyCase is set.
	anchor  string
	anyCase bool
	match   matcher
}

func (r *rule) anchoredAt(text string, at int) bool {
	if len(text)-at < len(r.anchor) {
		return false
	}
	for i := range len(r.anchor) {
		if c := text[at+i]; c != r.anchor[i] && (!r.anyCase || lower(c) != r.anchor[i]) {
			return false
		}
	}
	return true
}

func credentialRules() []rule {
	var rules []rule
	add := func(kind string, match matcher, anchors ...string) {
		for _, anchor := range anchors {
			rules = append(rules, rule{kind, anchor, false, match})
		}
	}
	addAnyCase := func(kind string, match matcher, anchors ...string) {
		for _, anchor := range anchors {
			rules = append(rules, rule{kind, anchor, true, match})
		}
	}
	add("huggingface", shape{alnum, 30, 64, 0}.prefixed, "hf_", "api_org_")
	add("huggingface", shape{urlSafe | dot, 30, 4096, letter}.prefixed, "hf_oauth_", "hf_jwt_")
	add("anthropic", shape{urlSafe, 24, 256, 0}.prefixed, "sk-ant-")
	add("openai", shape{urlSafe, 24, 256, 0}.prefixed, "sk-proj-", "sk-svcacct-", "sk-admin-", "sk-None-", "sk-or-v1-")
	add("openai", shape{alnum, 32, 128, 0}.prefixed, "sk-")
	add("openai", shape{urlSafe, 20, 128, alnum}.prefixed, "sk-")
	add("github", shape{alnum, 30, 255, 0}.prefixed, "ghp_", "gho_", "ghu_", "ghs_", "ghr_")
	add("github", shape{alnum | underscore, 50, 255, 0}.prefixed, "github_pat_")
	add("aws", awsKeyID.prefixed, "AKIA", "ASIA")
	add("aws", awsSecretAfterID, "AKIA", "ASIA")
	addAnyCase("aws", awsSecret.assigned, "secret_access_key", "secret-access-key", "secret access key", "secretaccesskey", "aws_secret_key", "aws_secret")
	addAnyCase("aws", shape{base64, 100, 4096, letter}.assigned, "session_token", "sessiontoken")
	add("google", shape{urlSafe, 35, 40, 0}.prefixed, "AIza")
	add("google", shape{urlSafe, 24, 64, 0}.prefixed, "GOCSPX-")
	add("google", shape{urlSafe | dot, 40, 4096, letter}.prefixed, "ya29.")
	add("google", shape{urlSafe, 40, 512, alnum}.prefixed, "1//0")
	add("slack", shape{alnum | dash, 20, 256, digit}.prefixed, "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xoxc-", "xapp-")
	add("slack", shape{base64, 40, 128, 0}.prefixed, "hooks.slack.com/services/", "hooks.slack.com/workflows/", "hooks.slack.com/triggers/")
	add("kaggle", shape{alnum, 30, 64, 0}.prefixed, "KGAT_")
	addAnyCase("kaggle", kaggleKey.assigned, "kaggle_key", "kaggle_api_key", "kaggle_api_token")
	add("kaggle", kaggleFile, "rname") // The rarer end of "username".
	add("gitlab", shape{urlSafe | dot, 20, 256, 0}.prefixed, "glpat-")
	add("npm", shape{alnum, 36, 36, 0}.prefixed, "npm_")
	add("pypi", shape{urlSafe, 50, 1024, 0}.prefixed, "pypi-AgE")
	add("stripe", shape{alnum, 24, 256, 0}.prefixed, "sk_live_", "rk_live_")
	add("nvidia", shape{urlSafe, 60, 128, letter}.prefixed, "nvapi-")
	addAnyCase("wandb", shape{alnum | underscore, 40, 128, digit}.assigned, "wandb_api_key")
	add("jwt", jwt, "eyJ")
	add(privateKeyKind, privateKey, "PRIVATE KEY-----", "PRIVATE KEY BLOCK-----")
	add("url_password", urlPassword, "://", `:\/\/`)
	return rules
}

// A shape describes the random part of a key.
type shape struct {
	chars       class
	least, most int
	needs       class // It has a byte of each of these.
}

var (
	awsKeyID  = shape{uppercase | digit, 16, 16, 0}
	awsSecret = shape{base64, 40, 40, 0}
	kaggleKey = shape{hex, 32, 32, 0}
)

// at returns the end of a value of this shape that starts at from, or 0.
func (s shape) at(text string, from int) int {
	end := s.chars.skip(text, from, s.most+1)
	if end < len(text) && alnum.has(text[end]) {
		return 0
	}
	body := strings.TrimRight(text[from:end], ".") // A full stop belongs to the sentence.
	if len(body) < s.least || len(body) > s.most || !s.needs.allIn(body) || madeUp(body) {
		return 0
	}
	return from + len(body)
}

// prefixed matches a key that starts with its anchor.
func (s shape) prefixed(text string, at, after int) (start, end int) {
	const unmistakable = 7 // An anchor this long is no accident, even inside a word.
	if after-at < unmistakable && !startsWord(text, at) {
		return 0, 0
	}
	return at, s.at(text, after)
}

// assigned matches a key that is known only by the name before it, as in a
// shell, INI, YAML, JSON, XML or Python assignment.
func (s shape) assigned(text string, _, after int) (start, end int) {
	const longestGap = 40
	gap := text[after:min(len(text), after+longestGap)]
	start = after + len(gap) - len(strings.TrimLeft(gap, " \t\"'`\\]:=>,|"))
	if start == after {
		return 0, 0
	}
	return start, s.at(text, start)
}

// awsSecretAfterID matches the unnamed secret that follows a key's id in a CSV file or an argument list.
func awsSecretAfterID(text string, at, after int) (start, end int) {
	_, idEnd := awsKeyID.prefixed(text, at, after)
	if idEnd == 0 {
		return 0, 0
	}
	const reach = 60
	for start = idEnd + 1; start < min(len(text), idEnd+reach); start++ {
		if startsWord(text, start) && text[start-1] != '/' && text[start-1] != '+' {
			if end = awsSecret.at(text, start); end > 0 && alnum.allIn(text[start:end]) && !strings.Contains(text[start:end], "=") {
				return start, end
			}
		}
	}
	return 0, 0
}

// kaggleFile matches the key in kaggle.json, which has only a username beside it.
func kaggleFile(text string, at, after int) (start, end int) {
	if !strings.HasSuffix(text[:at], "use") {
		return 0, 0
	}
	const reach = 90
	for from, to := max(0, at-reach), min(len(text), after+reach); ; {
		i := strings.Index(text[from:to], "key")
		if i < 0 {
			return 0, 0
		}
		key := from + i
		from = key + len("key")
		if key > 0 && !urlSafe.has(text[key-1]) {
			if start, end = kaggleKey.assigned(text, key, from); start < end {
				return start, end
			}
		}
	}
}

func jwt(text string, at, _ int) (start, end int) {
	const longestPart = 16 << 10
	const sampleClaims = ".eyJzdWIiOiIxMjM0NTY3ODkw" // {"sub":"1234567890", which every tutorial shows.
	if !startsWord(text, at) {
		return 0, 0
	}
	header := urlSafe.skip(text, at, longestPart)
	if !strings.HasPrefix(text[header:], ".eyJ") || strings.HasPrefix(text[header:], sampleClaims) {
		return 0, 0
	}
	claims := urlSafe.skip(text, header+1, longestPart)
	if !strings.HasPrefix(text[claims:], ".") {
		return 0, 0
	}
	return at, shape{urlSafe, 16, longestPart, 0}.at(text, claims+1)
}

// urlPassword matches the password in scheme://user:password@host.
func urlPassword(text string, _, after int) (start, end int) {
	const longest = 512
	colon, sign := -1, -1
	for i := after; i < min(len(text), after+longest); i++ {
		c := text[i]
		// A careless password has # ? or , in it, but a host and port cannot be told from one with a slash.
		if c <= ' ' || strings.IndexByte("/\\\"'`<>", c) >= 0 || (colon < 0 && (c == '?' || c == '#')) {
			break
		}
		if c == ':' && colon < 0 {
			colon = i
		} else if c == '@' {
			sign = i
		}
	}
	if colon < 0 || sign < colon || sign+1 == len(text) || text[sign+1] <= ' ' {
		return 0, 0
	}
	user, password := text[after:colon], text[colon+1:sign]
	if port := digit.skip(text, colon+1, 5); port > colon+1 && strings.IndexByte("?#,", text[port]) >= 0 {
		return 0, 0
	}
	if password == user || stockPassword(password) {
		return 0, 0
	}
	return colon + 1, sign
}

// stockPassword reports whether a password is a variable, a mask or a word from a manual.
func stockPassword(password string) bool {
	if len(password) < 4 || strings.Trim(password, "*xX.…") == "" || madeUp(password) {
		return true
	}
	switch first, last := password[0], password[len(password)-1]; {
	case strings.IndexByte("{[(", first) >= 0 && strings.IndexByte("}])", last) >= 0,
		strings.Contains(password, "${"), strings.HasPrefix(password, "$("), strings.HasPrefix(password, "%("), strings.HasPrefix(password, "#{"),
		first == '%' && last == '%',
		first == '$' && (alnum|underscore).skip(password, 1, len(password)) == len(password) && !alnum.allIn(password):
		return true
	}
	if (letter|dash|underscore).skip(password, 0, len(password)) == len(password) {
		for _, word := range [...]string{"password", "passwd", "pass", "pwd", "secret", "token", "key"} {
			if n := len(password) - len(word); n >= 0 && strings.EqualFold(password[n:], word) && stockOwner(password[:n]) {
				return true
			}
		}
	}
	return oneOf(password, "changeme", "postgres", "mysql", "root", "admin", "guest", "test", "user", "x-oauth-basic")
}

// stockOwner reports whether what stands before a word such as "password" is as generic as it.
func stockOwner(owner string) bool {
	return !lowercase.allIn(owner) ||
		oneOf(strings.TrimRight(owner, "-_"), "my", "your", "the", "some", "db", "user", "test", "api", "access", "proxy", "mysecret")
}

func oneOf(text string, words ...string) bool {
	for _, word := range words {
		if strings.EqualFold(text, word) {
			return true
		}
	}
	return false
}
