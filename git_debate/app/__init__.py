"""The one path of a debate, for every caller. Nothing here prints or exits: a frontend is told what happens."""
