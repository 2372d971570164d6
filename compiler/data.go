package compiler

// Data is what Rego reads. Besides the entries it holds an index of their
// positions in Entries, in rising order, so that finding a caller's first
// entry takes no scan. The index only proposes: Rego still checks each filter.
type Data struct {
	Entries []Entry `json:"entries"`
	// ByToken has the entries that name a token.
	ByToken map[string][]int `json:"by_token"`
	// ByUser has the entries that name users but no token.
	ByUser map[string][]int `json:"by_user"`
	// Open has the rest.
	Open []int `json:"open"`
}

// Data indexes the file's entries. No list in the result is nil.
func (f *File) Data() Data {
	data := Data{
		Entries: make([]Entry, len(f.Entries)),
		ByToken: map[string][]int{},
		ByUser:  map[string][]int{},
		Open:    []int{},
	}
	for position, entry := range f.Entries {
		entry.Users, entry.Paths = orEmpty(entry.Users), orEmpty(entry.Paths)
		data.Entries[position] = entry
		switch {
		case entry.Token != "":
			data.ByToken[entry.Token] = append(data.ByToken[entry.Token], position)
		case len(entry.Users) == 0:
			data.Open = append(data.Open, position)
		default:
			for _, user := range entry.Users {
				if listed := data.ByUser[user]; len(listed) == 0 || listed[len(listed)-1] != position {
					data.ByUser[user] = append(listed, position)
				}
			}
		}
	}
	return data
}

func orEmpty(list []string) []string {
	if list == nil {
		return []string{}
	}
	return list
}
