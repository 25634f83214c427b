package s3fence

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"

	"github.com/redfence/redfence/fencing"
)

const (
	recordLine    = "redfence 1 %d %d %s\n"
	maxRecordSize = 1024
)

// A record is the body of a fence object. Its tokens never fall and its data is
// never used again, so no body, and hence no ETag, ever comes back.
type record struct {
	fence fencing.Fence
	data  dataID
}

func (r record) String() string {
	return fmt.Sprintf(recordLine, r.fence.Highest, r.fence.Written, r.data)
}

func parseRecord(text string) (record, error) {
	var r record
	tidy := strings.Join(strings.Fields(text), " ") + "\n"
	_, err := fmt.Sscanf(tidy, recordLine, &r.fence.Highest, &r.fence.Written, &r.data)
	if err != nil || len(text) > maxRecordSize || tidy != r.String() ||
		r.fence.Highest <= 0 || r.fence.Written < 0 || r.fence.Written > r.fence.Highest ||
		r.data != plain && (r.data.token() == 0 || r.data.token() > r.fence.Written) {
		return record{}, fmt.Errorf("%w: its %s object is not a fence of format 1", fencing.ErrCorrupt, fenceSuffix)
	}
	return r, nil
}

// A dataID names the contents from one write: its token, and random letters.
type dataID string

// plain stands for the object at the key itself, before the first write.
const plain dataID = "-"

var dataPattern = regexp.MustCompile(`^(\d+)-[A-Z2-7]+$`)

func newDataID(token fencing.Token) dataID { return dataID(token.String() + "-" + rand.Text()) }

// token returns the token that wrote d, or zero if no write made that name.
func (d dataID) token() (token fencing.Token) {
	if match := dataPattern.FindStringSubmatch(string(d)); match != nil {
		token, _ = fencing.ParseToken(match[1])
	}
	return token
}

func (d dataID) key(key string) string {
	if d == plain {
		return key
	}
	return key + dataInfix + string(d)
}
