"""`crib web`: the games in a browser. Pages only show and ask; all the rules stay in Python."""
