package zset

// RankOf returns the number of members before the place of one with the given
// score and name. If through is set, it counts a member at that place too.
func (z ZSet) RankOf(score float64, name []byte, through bool) int {
	rank := z.rankOf(keyOf(score), name)
	if through && rank < z.Len() {
		if member, s := Split(z.At(rank)); s == score && string(member) == string(name) {
			rank++
		}
	}
	return rank
}
