"""Scripts that run as processes of their own, most of them in an app's virtual environment.

They import nothing from the corpus, and the corpus never imports them.
"""
