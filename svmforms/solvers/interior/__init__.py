"""Second-order methods for a box: Mehrotra's, Newton's, and both together on a band of rows."""
