"""`crib web`: the games in a browser. All the rules are applied on the server, in Python."""
