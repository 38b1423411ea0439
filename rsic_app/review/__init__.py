"""The review page. page.py lays it out and shows what is selected; each tab has a file of its own."""
