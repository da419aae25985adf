"""One file to hand over, for a run or a ranking: a web page that opens offline, or a workbook."""
