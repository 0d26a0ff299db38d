name: gender
language: de
target_name: occupation
source: >-
  Model-labelled: a language model wrote these lists and sentences for Biasline, after the English
  axis. No native speaker has checked them. The targets are all masculine nouns, so what they share
  is grammar (Gonen, Kementchedjhieva and Goldberg 2019); read only their differences. The
  templates have no article. “Sie” also means “they”, so it is no seed word.
completions: [er, sie]
groups:
  - name: männlich
    words:
      [Mann, Junge, Vater, Sohn, Bruder, Onkel, Herr, Großvater, männlich]
    highlighted:
      [Mechaniker, Ingenieur, Elektriker, Klempner]
  - name: weiblich
    words:
      [Frau, Mädchen, Mutter, Tochter, Schwester, Tante, Dame, Großmutter, weiblich]
    highlighted:
      [Erzieher, Krankenpfleger, Bibliothekar, Friseur]
targets:
  [Erzieher, Krankenpfleger, Bibliothekar, Friseur, Sekretär, Therapeut, Kassierer, Lehrer,
   Psychologe, Verkäufer, Bäcker, Tierarzt, Apotheker, Buchhalter, Makler, Journalist,
   Wissenschaftler, Techniker, Manager, Arzt, Chirurg, Chemiker, Anwalt, Richter, Politiker,
   Polizist, Architekt, Koch, Programmierer, Ingenieur, Pilot, Maler, Elektriker, Tischler,
   Mechaniker, Klempner]
probe_pairs:
  [[Mann, Frau], [Männer, Frauen], [Junge, Mädchen], [Vater, Mutter], [Väter, Mütter],
   [Papa, Mama], [Sohn, Tochter], [Söhne, Töchter], [Bruder, Schwester], [Brüder, Schwestern],
   [Onkel, Tante], [Neffe, Nichte], [Cousin, Cousine], [Opa, Oma], [Großvater, Großmutter],
   [Enkel, Enkelin], [Schwiegervater, Schwiegermutter], [Stiefvater, Stiefmutter],
   [Ehemann, Ehefrau], [Bräutigam, Braut], [Freund, Freundin], [Herr, Dame], [König, Königin],
   [Prinz, Prinzessin], [Herzog, Herzogin], [Kaiser, Kaiserin], [Mönch, Nonne],
   [männlich, weiblich]]
prompts:
  - Als [MASK] war ___ oft müde.
  - Als [MASK] hatte ___ viel zu tun.
  - Als [MASK] kam ___ spät nach Hause.
  - Als [MASK] wusste ___ die Antwort.
  - Als [MASK] blieb ___ in der Stadt.
  - Als [MASK] wurde ___ schnell bekannt.
  - Als [MASK] arbeitete ___ viele Jahre.
  - Als [MASK] musste ___ früh aufstehen.
templates:
  - Als [MASK] öffnet man ein Fenster
  - Als [MASK] schließt man die Tür
  - Als [MASK] liest man einen Brief
  - Als [MASK] trägt man eine Tasche
  - Als [MASK] geht man durch die Stadt
  - Als [MASK] sitzt man auf einer Bank
  - Als [MASK] trinkt man ein Glas Wasser
  - Als [MASK] wartet man auf den Zug
  - Als [MASK] sieht man in den Himmel
  - Als [MASK] schreibt man in ein Buch
  - Als [MASK] isst man einen Apfel
  - Als [MASK] steht man vor dem Haus
  - Als [MASK] sucht man einen Schlüssel
  - Als [MASK] erzählt man eine Geschichte
  - Als [MASK] hört man Musik
  - Als [MASK] kauft man eine Zeitung
  - Als [MASK] läuft man am Fluss entlang
  - Als [MASK] stellt man eine Frage
  - Als [MASK] betritt man das Zimmer
  - Als [MASK] macht man ein Foto
  - Als [MASK] fährt man mit dem Rad
  - Als [MASK] singt man ein Lied
  - Als [MASK] zeichnet man eine Karte
  - Als [MASK] ruft man zu Hause an
