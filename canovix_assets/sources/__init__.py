"""Where files come from: folders, URLs and a CKAN portal, each seen as releases."""
