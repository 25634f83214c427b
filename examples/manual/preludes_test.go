package manual

// A module is where some snippets are checked, with the names that they may
// take for granted.
type module struct {
	dir     string
	marker  string // a snippet that has this belongs here
	imports []string
	prelude string
}

const redfence = "github.com/redfence/redfence/"

var commonImports = []string{"context", "io", "log", "os", "time", redfence + "fencing", redfence + "redlock"}

const commonPrelude = `var (
	ctx               context.Context
	lease             *redlock.Lease
	masters           []string
	hostname, podName string
	job               func(context.Context, *redlock.Lease) error

	writeReport, schedule, reconcile func(context.Context, fencing.Token) error
)
`

const lockClient = "var client *redlock.Client\n"

// The first whose marker fits takes a snippet, so the root module comes last.
var modules = []module{
	{"redlockotel", "redlockotel.", []string{redfence + "redlockotel", "go.opentelemetry.io/otel"}, ""},
	{"contrib/gocronlock", "gocronlock.", []string{redfence + "contrib/gocronlock", "github.com/go-co-op/gocron/v2"}, lockClient},
	{"contrib/kubelock", "kubelock.", []string{redfence + "contrib/kubelock", "k8s.io/client-go/tools/leaderelection"}, lockClient},
	{
		"contrib/s3fence", "s3fence.", []string{redfence + "contrib/s3fence", "github.com/aws/aws-sdk-go-v2/service/s3"},
		"var client *s3.Client; var reader io.Reader",
	},
	{
		".", "", []string{"database/sql", "testing", redfence + "election", redfence + "fencing/sqlfence", redfence + "redlock/redlocktest"},
		lockClient + "var t *testing.T; var guard *sqlfence.Guard; var bill func(*sql.Tx) error",
	},
}
