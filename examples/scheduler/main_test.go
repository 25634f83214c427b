package main

func Example() {
	main()
	// Output:
	// 6 jobs ran in 3 terms
	// the first leader is now refused: true
}
