"""Facts about a table (time order, repeated entities, imbalance), for both front ends."""
