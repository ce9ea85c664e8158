"""The steps of `judge`: choosing what to ask, handing it to raters, and keeping their answers."""
