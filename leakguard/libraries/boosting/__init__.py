"""boosting"""
