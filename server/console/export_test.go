package console

const SearchedRecords = searchedRecords
