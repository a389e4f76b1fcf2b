"""The experiments of both papers: their designs, a resumable runner, and the analysis."""
