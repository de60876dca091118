from ccframe.search.request import PROTOCOLS as PROTOCOLS
