"""pandas"""
