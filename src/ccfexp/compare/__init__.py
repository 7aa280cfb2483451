"""From "does it help?" to a verdict: an equal search, fresh repeats, and a report."""
