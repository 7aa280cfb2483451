name: yahoo
_target_: ccfexp.data.sources.yahoo.YahooR3
