package main

func Example() {
	main()
	// Output:
	// the next holder: 200 OK, stale: false
	// the sleeper: 412 Precondition Failed, stale: true
	// the sleeper, after a restart: 412 Precondition Failed, stale: true
}
