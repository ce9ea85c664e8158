"""What each verb does: read the store, close it, compute, write."""
