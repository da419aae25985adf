"""Slow, line-by-line transcriptions of the papers' equations. They borrow a fast model's weights."""
