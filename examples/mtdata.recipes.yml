# The data of the two studies, for `mtdata get-recipe`, which finds this file in the working directory.
# The ids are those of mtdata 0.5.1.

- id: parfda-wmt19
  desc: WMT19's constrained German-English pairs, and English news up to 2018
  langs: deu-eng
  train:
    - Statmt-europarl-9-deu-eng
    - Statmt-commoncrawl_wmt13-1-deu-eng
    - Statmt-news_commentary-14-deu-eng
    - Statmt-wiki_titles-1-deu-eng
    - Tilde-rapid-2019-deu-eng
    - ParaCrawl-paracrawl-3-eng-deu
  mono_train:
    - Statmt-news_crawl-2007-eng
    - Statmt-news_crawl-2008-eng
    - Statmt-news_crawl-2009-eng
    - Statmt-news_crawl-2010-eng
    - Statmt-news_crawl-2011-eng
    - Statmt-news_crawl-2012-eng
    - Statmt-news_crawl-2013-eng
    - Statmt-news_crawl-2014-eng
    - Statmt-news_crawl-2015-eng
    - Statmt-news_crawl-2016-eng
    - Statmt-news_crawl-2017-eng
    - Statmt-news_crawl-2018-eng

- id: distillation-wmt17
  desc: WMT17's German-English pairs, but with the next release of News Commentary
  langs: deu-eng
  train:
    - Statmt-europarl_wmt13-7-deu-eng
    - Statmt-commoncrawl_wmt13-1-deu-eng
    - Statmt-news_commentary_wmt18-13-deu-eng
    - Tilde-rapid-2016-deu-eng

- id: distillation-paracrawl
  desc: The earliest German-English ParaCrawl that mtdata has
  langs: deu-eng
  train:
    - ParaCrawl-paracrawl-3-eng-deu
