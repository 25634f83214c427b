// Package httpfence carries fencing tokens over HTTP, and refuses stale ones at
// the server.
//
// It orders holders and does not authenticate them. Anyone who can reach the
// server can send any token, and a huge one shuts the real holders out. Put
// authentication in front of the guard.
package httpfence

// Header is the request header that holds the token, in decimal.
const Header = "Fencing-Token"

// highestHeader tells a stale token's 412 from one for, say, If-Match.
const highestHeader = "Fencing-Highest"
