package main

func Example() {
	main()
	// Output:
	// cash 85, rent 160, savings 55
}
