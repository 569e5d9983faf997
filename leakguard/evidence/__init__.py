"""What the rows of a table show, such as time order or a giveaway column, for both front ends."""
