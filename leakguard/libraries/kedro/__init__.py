"""kedro"""
