package main

func Example() {
	main()
	// Output:
	// while another holds the lock, the job ran: false
	// once the lock is free, the job ran: true
	// on a follower, the job ran: false
	// on the leader, the job ran: true
}
