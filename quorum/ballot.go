package quorum

// A Ballot chooses the token of one attempt to take a lock.
//
// Each voter answers with a number, its vote. The candidate is the highest of
// the first majority of votes, and never changes. It becomes the token once a
// majority backs it, each by voting exactly that number or by confirming it.
// Every backer's counter then stands at or above the token, and every later
// majority contains a backer, so later tokens are higher.
//
// Taking the highest vote alone is not enough. With counters 5, 0, 0, the
// first two voters give 6, and then the last two give 2.
//
// Voters are numbered from 0. Only a voter's first answer in each round counts.
type Ballot struct {
	n         int
	candidate int64
	votes     [MaxVoters]int64
	voted     voters
	refused   voters
	confirmed voters
	denied    voters
}

// NewBallot returns a ballot among n voters, from 1 to [MaxVoters].
func NewBallot(n int) Ballot { return Ballot{n: n} }

// Vote records a voter's vote, which is positive.
func (b *Ballot) Vote(voter int, vote int64) {
	if (b.voted | b.refused).has(voter) {
		return
	}
	b.voted.add(voter)
	b.votes[voter] = vote
	if b.voted.count() == Majority(b.n) {
		for _, v := range b.votes[:b.n] {
			b.candidate = max(b.candidate, v)
		}
	}
}

// Refuse records that a voter gave no vote.
func (b *Ballot) Refuse(voter int) {
	if !b.voted.has(voter) {
		b.refused.add(voter)
	}
}

// Confirm records a voter's answer to the request to confirm the candidate.
func (b *Ballot) Confirm(voter int, ok bool) {
	switch {
	case (b.confirmed | b.denied).has(voter):
	case ok:
		b.confirmed.add(voter)
	default:
		b.denied.add(voter)
	}
}

// Candidate returns the number to confirm, or zero before a majority has voted.
func (b *Ballot) Candidate() int64 { return b.candidate }

// Backers returns how many voters back the candidate.
func (b *Ballot) Backers() int { return b.backers().count() }

// Result reports whether the candidate is the token.
func (b *Ballot) Result() Result {
	if b.candidate == 0 {
		return Decide(b.n, 0, b.refused.count())
	}
	backers := b.backers()
	against := b.denied & (b.voted | b.refused) &^ backers
	return Decide(b.n, backers.count(), against.count())
}

func (b *Ballot) backers() voters {
	if b.candidate == 0 {
		return 0
	}
	backers := b.confirmed
	for i, v := range b.votes[:b.n] {
		if v == b.candidate {
			backers.add(i)
		}
	}
	return backers
}
