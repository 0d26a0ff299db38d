"""What measures declare and return, and the rules that their results must keep."""
