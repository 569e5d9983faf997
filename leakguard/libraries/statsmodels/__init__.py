"""statsmodels"""
