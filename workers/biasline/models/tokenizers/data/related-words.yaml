# Pairs of common words that stand in the same contexts, so that a trained model has them close.
English: >-
  is/was are/were has/had would/could will/can should/must may/might does/did the/a this/that
  these/those his/their my/your its/our he/they we/I him/them she/it and/but in/at from/into
  with/without before/after over/under above/below during/since between/among up/down who/which
  when/where because/although if/unless many/several some/few all/both more/less very/too
  often/usually always/never also/still now/then here/there two/three four/five six/seven eight/ten
  first/second third/last hundred/thousand year/month days/weeks years/months hours/minutes
  morning/night summer/winter north/south east/west red/blue black/white green/yellow large/small
  big/little high/low long/short good/bad old/new early/late young/older better/worse
  important/significant different/similar easy/difficult hot/cold man/boy woman/girl father/brother
  mother/wife son/daughter children/people king/president friend/family city/town village/district
  country/region house/building school/college river/lake road/street car/train book/film
  song/album game/season war/battle company/government water/food hand/head door/window money/time
  said/told went/came made/took found/saw began/started know/think want/need make/take go/come
  give/bring see/hear buy/sell read/write eat/drink won/lost born/died called/named built/created
  playing/working going/coming English/French German/Spanish London/Paris John/William
  January/October March/July April/September June/November Monday/Friday
German: >-
  ist/war sind/waren hat/hatte wird/wurde kann/muss können/müssen will/soll habe/bin der/die
  ein/kein eine/keine einen/den dem/einem mein/dein meine/seine ich/wir er/sie mich/dich mir/ihm
  und/aber dass/ob weil/wenn in/auf mit/von vor/nach hier/dort heute/morgen immer/nie sehr/ziemlich
  noch/schon zwei/drei vier/fünf gut/schlecht groß/klein alt/jung Mann/Junge Frau/Mutter
  Vater/Bruder Tag/Abend Jahr/Monat Haus/Zimmer Stadt/Schule gehen/kommen machen/tun sagen/fragen
  sehen/hören essen/trinken gesagt/gemacht wer/was wo/wann warum/wie
Spanish: >-
  es/era está/estaba son/eran ha/había tiene/tenía puede/debe quiero/necesito el/un la/una los/unos
  las/estas mi/tu este/ese esta/esa él/ella yo/nosotros me/te y/pero en/con para/sin antes/después
  aquí/allí hoy/ayer siempre/nunca muy/bastante más/menos dos/tres cuatro/cinco bueno/malo
  grande/pequeño nuevo/viejo hombre/niño mujer/madre padre/hermano día/año semana/noche
  casa/escuela ciudad/habitación ir/venir hacer/decir ver/oír comer/beber dijo/preguntó
  cuando/porque dónde/cómo todos/algunos
French: >-
  est/était sont/étaient a/avait ont/avons peut/doit pouvons/devons sera/serait le/un la/une
  les/des ce/cet cette/notre mon/son ses/leurs nos/ces il/elle nous/vous et/mais dans/sur
  pour/avec avant/après toujours/jamais très/trop plus/moins aussi/également deux/trois
  quatre/cinq premier/dernier grand/petit bon/mauvais nouvelle/grande important/nécessaire
  homme/enfant femme/mère père/frère jour/mois années/ans pays/régions ville/maison faire/prendre
  dire/savoir voir/comprendre aller/venir quand/lorsque qui/dont tous/certains
Dutch: >-
  is/was zijn/waren heeft/had wordt/werd kan/moet kunnen/moeten zal/zou de/een deze/die dit/dat
  mijn/jouw haar/hun hij/zij ik/we hem/mij en/maar omdat/als in/op met/van voor/na hier/daar
  vandaag/morgen altijd/nooit heel/erg meer/minder twee/drie vier/vijf eerste/laatste goed/slecht
  grote/kleine nieuwe/oude man/jongen vrouw/moeder vader/broer dag/week jaar/maand huis/school
  stad/dorp gaan/komen maken/doen zeggen/vragen zien/horen eten/drinken waar/wanneer
