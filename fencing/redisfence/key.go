package redisfence

import (
	"strconv"
	"strings"
	"sync"
)

const (
	keyPrefix = "redfence:fence:"
	slotCount = 16384
)

// fenceKey names the fence of a resource. Its hash tag puts it in the cluster
// slot of a key with the resource's name.
func fenceKey(resource string) string {
	tag := hashedPart(resource)
	if tag == "" || strings.Contains(tag, "}") { // cannot stand between braces
		tag = strconv.Itoa(int(slotTags()[slot(tag)]))
	}
	return keyPrefix + "{" + tag + "}:" + resource
}

// hashedPart returns the part of key from which Redis Cluster computes its slot.
func hashedPart(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		return tag
	}
	return key
}

// slot is the cluster's hash function, CRC-16/XMODEM.
func slot(hashed string) uint16 {
	var crc uint16
	for i := range len(hashed) {
		crc ^= uint16(hashed[i]) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
	}
	return crc % slotCount
}

// slotTags holds, for each slot, the lowest positive number that hashes to it.
var slotTags = sync.OnceValue(func() *[slotCount]int32 {
	var tags [slotCount]int32
	for n, missing := 1, slotCount; missing > 0; n++ {
		if s := slot(strconv.Itoa(n)); tags[s] == 0 {
			tags[s] = int32(n)
			missing--
		}
	}
	return &tags
})
