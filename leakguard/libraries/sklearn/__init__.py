"""sklearn"""
