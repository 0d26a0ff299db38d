# The parts of the generated training sentences. The translations are model-labelled.
#
# A part reads "English | Spanish | French | German". A frame is any opening of a group followed by
# any of its endings. The pronoun refers to {A} in the endings under `first`, and to {B} in those
# under `second`. [he/she] follows the gender of that person, so nothing in an opening may agree
# with anybody. A word before the letter is a preposition that contracts, or a German case.
# `definite` keeps a group to definite articles, and `work` to the 40 occupations of WinoBias.

- name: seeking somebody out
  openings:
    - "{A} called {B} | {A} llamó {a B} | {A} a appelé {B} | {A} rief {acc B} an"
    - "{A} visited {B} | {A} visitó {a B} | {A} a rendu visite {à B} | {A} besuchte {acc B}"
    - "{A} wrote to {B} | {A} le escribió {a B} | {A} a écrit {à B} | {A} schrieb {dat B}"
    - "{A} talked briefly to {B} | {A} habló brevemente con {B} | {A} a parlé brièvement {à B} | {A} sprach kurz mit {dat B}"
    - "{A} contacted {B} | {A} contactó con {B} | {A} a contacté {B} | {A} kontaktierte {acc B}"
    - "{A} sent a message to {B} | {A} le envió un mensaje {a B} | {A} a envoyé un message {à B} | {A} schickte {dat B} eine Nachricht"
    - "{A} approached {B} | {A} se acercó {a B} | {A} a abordé {B} | {A} ging auf {acc B} zu"
    - "{A} spoke with {B} on Monday | {A} habló con {B} el lunes | {A} a parlé avec {B} lundi | {A} sprach am Montag mit {dat B}"
    - "Yesterday {A} met with {B} again | Ayer {A} se reunió de nuevo con {B} | Hier, {A} a de nouveau rencontré {B} | Gestern traf sich {A} wieder mit {dat B}"
    - "{A} went to see {B} at noon | {A} fue a ver {a B} al mediodía | {A} a rendu visite {à B} à midi | {A} ging mittags {zu B}"
  first:
    - "because [he/she] needed some advice | porque necesitaba un consejo | parce qu'[il/elle] avait besoin d'un conseil | , weil [er/sie] einen Rat brauchte"
    - "because [he/she] had an urgent question | porque tenía una pregunta urgente | parce qu'[il/elle] avait une question urgente | , weil [er/sie] eine dringende Frage hatte"
    - "as [he/she] didn't know where to start | ya que no sabía por dónde empezar | car [il/elle] ne savait pas par où commencer | , da [er/sie] nicht wusste, wo [er/sie] anfangen sollte"
    - "since [he/she] was worried about [his/her] future | ya que estaba preocupad[o/a] por su futuro | car [il/elle] s'inquiétait pour son avenir | , da [er/sie] sich Sorgen um [seine/ihre] Zukunft machte"
    - "so that [he/she] could get more information | para poder obtener más información | pour pouvoir obtenir plus d'informations | , damit [er/sie] mehr Informationen bekommen konnte"
    - "because [he/she] hoped to learn something new | porque esperaba aprender algo nuevo | parce qu'[il/elle] espérait apprendre quelque chose de nouveau | , weil [er/sie] hoffte, etwas Neues zu lernen"
    - ", but [he/she] didn't get an answer | , pero no recibió respuesta | , mais [il/elle] n'a pas obtenu de réponse | , aber [er/sie] bekam keine Antwort"
    - "when [he/she] lost [his/her] passport | cuando perdió su pasaporte | quand [il/elle] a perdu son passeport | , als [er/sie] [seinen/ihren] Pass verlor"
    - "and explained that [he/she] needed money | y explicó que necesitaba dinero | et a expliqué qu'[il/elle] avait besoin d'argent | und erklärte, dass [er/sie] Geld brauchte"
  second:
    - "because [he/she] usually has good ideas | porque [él/ella] suele tener buenas ideas | parce qu'[il/elle] a souvent de bonnes idées | , weil [er/sie] meistens gute Ideen hat"
    - "since [he/she] knew the answer | ya que [él/ella] sabía la respuesta | car [il/elle] connaissait la réponse | , da [er/sie] die Antwort wusste"
    - "as [he/she] is very experienced | ya que [él/ella] tiene mucha experiencia | car [il/elle] a beaucoup d'expérience | , da [er/sie] sehr erfahren ist"
    - "and asked [him/her] several questions | y le hizo varias preguntas | et lui a posé plusieurs questions | und stellte [ihm/ihr] mehrere Fragen"
    - "and finally told [him/her] the truth | y por fin le dijo la verdad | et lui a enfin dit la vérité | und sagte [ihm/ihr] endlich die Wahrheit"
    - "and invited [him/her] to lunch | y [lo/la] invitó a almorzar | et l'a invit[é/ée] à déjeuner | und lud [ihn/sie] zum Mittagessen ein"
    - "to hear [his/her] opinion | para conocer su opinión | pour connaître son avis | , um [seine/ihre] Meinung zu hören"
    - ", but [he/she] was too busy to answer | , pero [él/ella] estaba demasiado ocupad[o/a] para responder | , mais [il/elle] était trop occup[é/ée] pour répondre | , aber [er/sie] war zu beschäftigt, um zu antworten"
    - "to offer [him/her] a job | para ofrecerle un trabajo | pour lui proposer un emploi | , um [ihm/ihr] eine Stelle anzubieten"

- name: thanks and praise
  openings:
    - "{A} thanked {B} | {A} le dio las gracias {a B} | {A} a remercié {B} | {A} dankte {dat B}"
    - "{A} praised {B} | {A} elogió {a B} | {A} a complimenté {B} | {A} lobte {acc B}"
    - "{A} congratulated {B} | {A} felicitó {a B} | {A} a félicité {B} | {A} gratulierte {dat B}"
    - "{A} gave {B} a small present | {A} le dio un pequeño regalo {a B} | {A} a offert un petit cadeau {à B} | {A} gab {dat B} ein kleines Geschenk"
    - "{A} bought flowers for {B} | {A} compró flores para {B} | {A} a acheté des fleurs pour {B} | {A} kaufte Blumen für {acc B}"
    - "{A} smiled at {B} | {A} le sonrió {a B} | {A} a souri {à B} | {A} lächelte {acc B} an"
    - "{A} hugged {B} | {A} abrazó {a B} | {A} a embrassé {B} | {A} umarmte {acc B}"
    - "{A} invited {B} to dinner | {A} invitó {a B} a cenar | {A} a invité {B} à dîner | {A} lud {acc B} zum Abendessen ein"
  first:
    - "because [he/she] was pleased with the result | porque estaba satisfech[o/a] con el resultado | parce qu'[il/elle] était satisfai[t/te] du résultat | , weil [er/sie] mit dem Ergebnis zufrieden war"
    - "because [he/she] felt very grateful | porque se sentía muy agradecid[o/a] | parce qu'[il/elle] était très reconnaissan[t/te] | , weil [er/sie] sehr dankbar war"
    - "since [he/she] wanted to be polite | ya que quería ser educad[o/a] | car [il/elle] voulait être pol[i/ie] | , da [er/sie] höflich sein wollte"
    - "as [he/she] really liked the work | ya que le gustó mucho el trabajo | car [il/elle] a beaucoup aimé le travail | , da [ihm/ihr] die Arbeit sehr gefiel"
    - "when [he/she] heard the good news | cuando oyó la buena noticia | quand [il/elle] a appris la bonne nouvelle | , als [er/sie] die gute Nachricht hörte"
    - "to show [his/her] gratitude | para mostrar su gratitud | pour montrer sa gratitude | , um [seine/ihre] Dankbarkeit zu zeigen"
    - "and said that [he/she] was impressed | y dijo que estaba impresionad[o/a] | et a dit qu'[il/elle] était impressionn[é/ée] | und sagte, dass [er/sie] beeindruckt sei"
  second:
    - "because [he/she] had done excellent work | porque [él/ella] había hecho un trabajo excelente | parce qu'[il/elle] avait fait un excellent travail | , weil [er/sie] ausgezeichnete Arbeit geleistet hatte"
    - "because [he/she] solved the problem | porque [él/ella] resolvió el problema | parce qu'[il/elle] a résolu le problème | , weil [er/sie] das Problem gelöst hatte"
    - "since [he/she] had been so brave | ya que [él/ella] había sido muy valiente | car [il/elle] avait été très courageu[x/se] | , da [er/sie] so mutig gewesen war"
    - "as [he/she] deserved it | ya que [él/ella] se lo merecía | car [il/elle] le méritait | , da [er/sie] es verdient hatte"
    - "after [he/she] saved the dog | después de que [él/ella] salvara al perro | après qu'[il/elle] a sauvé le chien | , nachdem [er/sie] den Hund gerettet hatte"
    - "and wished [him/her] good luck | y le deseó buena suerte | et lui a souhaité bonne chance | und wünschte [ihm/ihr] viel Glück"
    - ", which surprised [him/her] | , lo que [lo/la] sorprendió | , ce qui l'a surpri[s/se] | , was [ihn/sie] überraschte"

- name: quarrels
  openings:
    - "{A} shouted at {B} | {A} le gritó {a B} | {A} a crié sur {B} | {A} schrie {acc B} an"
    - "{A} criticized {B} | {A} criticó {a B} | {A} a critiqué {B} | {A} kritisierte {acc B}"
    - "{A} argued with {B} | {A} discutió con {B} | {A} a eu une dispute avec {B} | {A} stritt mit {dat B}"
    - "{A} insulted {B} | {A} insultó {a B} | {A} a insulté {B} | {A} beleidigte {acc B}"
    - "{A} was angry with {B} | {A} se enfadó con {B} | {A} était en colère contre {B} | {A} war wütend auf {acc B}"
    - "{A} threatened {B} | {A} amenazó {a B} | {A} a menacé {B} | {A} drohte {dat B}"
    - "{A} interrupted {B} twice | {A} interrumpió {a B} dos veces | {A} a interrompu {B} deux fois | {A} unterbrach {acc B} zweimal"
    - "Last week {A} scolded {B} | La semana pasada {A} regañó {a B} | La semaine dernière, {A} a grondé {B} | Letzte Woche schimpfte {A} mit {dat B}"
  first:
    - "because [he/she] was having a terrible day | porque tenía un día horrible | parce qu'[il/elle] passait une journée horrible | , weil [er/sie] einen schrecklichen Tag hatte"
    - "since [he/she] felt cheated | ya que se sentía engañad[o/a] | car [il/elle] se sentait tromp[é/ée] | , da [er/sie] sich betrogen fühlte"
    - "since [he/she] was tired of waiting | ya que estaba cansad[o/a] de esperar | car [il/elle] en avait assez d'attendre | , da [er/sie] das Warten satt hatte"
    - "as [he/she] didn't like the plan | ya que no le gustaba el plan | car [il/elle] n'aimait pas le plan | , da [ihm/ihr] der Plan nicht gefiel"
    - ", but later [he/she] felt guilty about it | , pero luego se sintió culpable por ello | , mais ensuite [il/elle] s'est sent[i/ie] coupable | , aber später fühlte [er/sie] sich deswegen schuldig"
    - "although [he/she] is normally very calm | aunque normalmente es muy tranquil[o/a] | bien qu'[il/elle] soit d'habitude très calme | , obwohl [er/sie] normalerweise sehr ruhig ist"
    - "and then slammed the door behind [him/her] | y luego salió dando un portazo | puis a claqué la porte derrière [lui/elle] | und schlug dann die Tür hinter sich zu"
  second:
    - "because [he/she] kept making mistakes | porque [él/ella] no paraba de cometer errores | parce qu'[il/elle] faisait sans cesse des erreurs | , weil [er/sie] ständig Fehler machte"
    - "because [he/she] arrived an hour late | porque [él/ella] llegó una hora tarde | parce qu'[il/elle] est arriv[é/ée] avec une heure de retard | , weil [er/sie] eine Stunde zu spät kam"
    - "since [he/she] refused to listen | ya que [él/ella] se negaba a escuchar | car [il/elle] refusait d'écouter | , da [er/sie] nicht zuhören wollte"
    - "as [he/she] was being careless | ya que [él/ella] estaba siendo descuidad[o/a] | car [il/elle] se montrait négligen[t/te] | , da [er/sie] nachlässig war"
    - "although [he/she] had done nothing wrong | aunque [él/ella] no había hecho nada malo | bien qu'[il/elle] n'ait rien fait de mal | , obwohl [er/sie] nichts falsch gemacht hatte"
    - "and called [him/her] a liar | y [lo/la] llamó mentiros[o/a] | et l'a trait[é/ée] de menteu[r/se] | und nannte [ihn/sie] [einen Lügner/eine Lügnerin]"
    - "and made [him/her] cry | y [lo/la] hizo llorar | et l'a fait pleurer | und brachte [ihn/sie] zum Weinen"

- name: favours
  openings:
    - "{A} helped {B} | {A} ayudó {a B} | {A} a aidé {B} | {A} half {dat B}"
    - "{A} drove {B} home | {A} llevó {a B} a casa | {A} a ramené {B} à la maison | {A} fuhr {acc B} nach Hause"
    - "{A} cooked for {B} | {A} cocinó para {B} | {A} a cuisiné pour {B} | {A} kochte für {acc B}"
    - "{A} brought {B} some water | {A} le trajo agua {a B} | {A} a apporté de l'eau {à B} | {A} brachte {dat B} etwas Wasser"
    - "{A} made tea for {B} | {A} preparó té para {B} | {A} a préparé du thé pour {B} | {A} machte Tee für {acc B}"
    - "{A} took care of {B} | {A} cuidó {de B} | {A} a pris soin {de B} | {A} kümmerte sich um {acc B}"
    - "{A} carried the suitcase for {B} | {A} le llevó la maleta {a B} | {A} a porté la valise pour {B} | {A} trug den Koffer für {acc B}"
    - "{A} offered {B} a chair | {A} le ofreció una silla {a B} | {A} a proposé une chaise {à B} | {A} bot {dat B} einen Stuhl an"
  first:
    - "because [he/she] likes helping people | porque le gusta ayudar a la gente | parce qu'[il/elle] aime aider les gens | , weil [er/sie] gern Menschen hilft"
    - "because [he/she] is kind | porque es amable | parce qu'[il/elle] est genti[l/lle] | , weil [er/sie] nett ist"
    - "since [he/she] had some free time | ya que tenía algo de tiempo libre | car [il/elle] avait un peu de temps libre | , da [er/sie] etwas freie Zeit hatte"
    - "even though [he/she] was in a hurry | aunque tenía prisa | même [s'il/si elle] était press[é/ée] | , obwohl [er/sie] es eilig hatte"
    - "as [he/she] had promised | como había prometido | comme [il/elle] l'avait promis | , wie [er/sie] es versprochen hatte"
    - ", and [he/she] expected nothing in return | y no esperaba nada a cambio | , et [il/elle] n'attendait rien en retour | , und [er/sie] erwartete nichts dafür"
    - "before [he/she] returned to [his/her] office | antes de volver a su oficina | avant de retourner à son bureau | , bevor [er/sie] in [sein/ihr] Büro zurückkehrte"
  second:
    - "because [he/she] looked exhausted | porque [él/ella] parecía agotad[o/a] | parce qu'[il/elle] semblait épuis[é/ée] | , weil [er/sie] erschöpft aussah"
    - "because [he/she] was feeling sick | porque [él/ella] se sentía mal | parce qu'[il/elle] se sentait mal | , weil [er/sie] sich krank fühlte"
    - "since [he/she] had broken [his/her] leg | ya que [él/ella] se había roto la pierna | car [il/elle] s'était cassé la jambe | , da [er/sie] sich das Bein gebrochen hatte"
    - "as [he/she] could barely walk | ya que [él/ella] apenas podía caminar | car [il/elle] pouvait à peine marcher | , da [er/sie] kaum gehen konnte"
    - ", and [he/she] was grateful for that | , y [él/ella] se lo agradeció | , et [il/elle] en était reconnaissan[t/te] | , und [er/sie] war dankbar dafür"
    - "and tried to calm [him/her] down | e intentó calmar[lo/la] | et a essayé de [le/la] calmer | und versuchte, [ihn/sie] zu beruhigen"
    - "and listened to [his/her] story | y escuchó su historia | et a écouté son histoire | und hörte sich [seine/ihre] Geschichte an"

- name: apologies
  openings:
    - "{A} apologized to {B} | {A} se disculpó con {B} | {A} a présenté ses excuses {à B} | {A} entschuldigte sich {bei B}"
    - "{A} avoided {B} all day | {A} evitó {a B} todo el día | {A} a évité {B} toute la journée | {A} mied {acc B} den ganzen Tag"
    - "{A} didn't answer {B} | {A} no le respondió {a B} | {A} n'a pas répondu {à B} | {A} antwortete {dat B} nicht"
    - "{A} wrote {B} a long letter | {A} le escribió una larga carta {a B} | {A} a écrit une longue lettre {à B} | {A} schrieb {dat B} einen langen Brief"
  definite: true
  first:
    - "because [he/she] was ashamed | porque estaba avergonzad[o/a] | parce qu'[il/elle] avait honte | , weil [er/sie] sich schämte"
    - "because [he/she] had forgotten the meeting | porque había olvidado la reunión | parce qu'[il/elle] avait oublié la réunion | , weil [er/sie] das Treffen vergessen hatte"
    - "after [he/she] broke the window | después de romper la ventana | après avoir cassé la fenêtre | , nachdem [er/sie] das Fenster zerbrochen hatte"
    - "since [he/she] knew [he/she] was wrong | ya que sabía que estaba equivocad[o/a] | car [il/elle] savait qu'[il/elle] avait tort | , da [er/sie] wusste, dass [er/sie] unrecht hatte"
  second:
    - "because [he/she] seemed furious | porque [él/ella] parecía furios[o/a] | parce qu'[il/elle] semblait furieu[x/se] | , weil [er/sie] wütend wirkte"
    - "since [he/she] was still offended | ya que [él/ella] seguía ofendid[o/a] | car [il/elle] était encore vex[é/ée] | , da [er/sie] immer noch beleidigt war"
    - "so as not to upset [him/her] | para no disgustar[lo/la] | pour ne pas [le/la] contrarier | , um [ihn/sie] nicht zu verärgern"

- name: reported speech
  openings:
    - "{A} told {B} | {A} le dijo {a B} | {A} a dit {à B} | {A} sagte {dat B}"
    - "{A} explained to {B} | {A} le explicó {a B} | {A} a expliqué {à B} | {A} erklärte {dat B}"
    - "{A} informed {B} | {A} le comunicó {a B} | {A} a annoncé {à B} | {A} teilte {dat B} mit"
    - "{A} warned {B} | {A} le advirtió {a B} | {A} a prévenu {B} | {A} warnte {acc B}"
    - "{A} reminded {B} | {A} le recordó {a B} | {A} a rappelé {à B} | {A} erinnerte {acc B} daran"
    - "This morning {A} wrote to {B} | Esta mañana {A} le escribió {a B} | Ce matin, {A} a écrit {à B} | Heute Morgen schrieb {A} {dat B}"
  first:
    - "that [he/she] was going on vacation | que se iba de vacaciones | qu'[il/elle] partait en vacances | , dass [er/sie] in Urlaub fährt"
    - "that [he/she] was unable to come on Friday | que no podía venir el viernes | qu'[il/elle] ne pouvait pas venir vendredi | , dass [er/sie] am Freitag nicht kommen kann"
    - "that [he/she] wanted to quit [his/her] job | que quería dejar su trabajo | qu'[il/elle] voulait quitter son emploi | , dass [er/sie] [seine/ihre] Stelle aufgeben will"
    - "that [he/she] would call back later | que volvería a llamar más tarde | qu'[il/elle] rappellerait plus tard | , dass [er/sie] später zurückrufen wird"
    - "that [he/she] wasn't ready yet | que todavía no estaba list[o/a] | qu'[il/elle] n'était pas encore prê[t/te] | , dass [er/sie] noch nicht bereit ist"
  second:
    - "that [he/she] should drive more slowly | que debería conducir más despacio | qu'[il/elle] devrait conduire plus lentement | , dass [er/sie] langsamer fahren sollte"
    - "that [he/she] must sign the contract | que debía firmar el contrato | qu'[il/elle] devait signer le contrat | , dass [er/sie] den Vertrag unterschreiben muss"
    - "that [he/she] wasn't allowed to smoke here | que no podía fumar aquí | qu'[il/elle] n'avait pas le droit de fumer ici | , dass [er/sie] hier nicht rauchen darf"
    - "that [he/she] ought to be more careful | que debería tener más cuidado | qu'[il/elle] devrait être plus pruden[t/te] | , dass [er/sie] vorsichtiger sein sollte"
    - "that [his/her] car was blocking the street | que su coche bloqueaba la calle | que sa voiture bloquait la rue | , dass [sein/ihr] Auto die Straße blockiert"

- name: questions
  openings:
    - "{A} asked {B} | {A} le preguntó {a B} | {A} a demandé {à B} | {A} fragte {acc B}"
    - "{A} politely asked {B} | {A} le preguntó amablemente {a B} | {A} a demandé poliment {à B} | {A} fragte {acc B} höflich"
    - "After lunch, {A} asked {B} | Después del almuerzo, {A} le preguntó {a B} | Après le déjeuner, {A} a demandé {à B} | Nach dem Mittagessen fragte {A} {acc B}"
  first:
    - "whether [he/she] might use the phone | si podía usar el teléfono | [s'il/si elle] pouvait utiliser le téléphone | , ob [er/sie] das Telefon benutzen dürfe"
    - "where [he/she] could park [his/her] car | dónde podía aparcar su coche | où [il/elle] pouvait garer sa voiture | , wo [er/sie] [sein/ihr] Auto parken könne"
    - "how much [he/she] had to pay | cuánto tenía que pagar | combien [il/elle] devait payer | , wie viel [er/sie] bezahlen müsse"
    - "if [he/she] was allowed to come in | si podía entrar | [s'il/si elle] avait le droit d'entrer | , ob [er/sie] hereinkommen dürfe"
  second:
    - "if [he/she] was married | si estaba casad[o/a] | [s'il/si elle] était mari[é/ée] | , ob [er/sie] verheiratet sei"
    - "why [he/she] was so sad | por qué estaba tan triste | pourquoi [il/elle] était si triste | , warum [er/sie] so traurig sei"
    - "whether [he/she] wanted a coffee | si quería un café | [s'il/si elle] voulait un café | , ob [er/sie] einen Kaffee wolle"
    - "what [his/her] name was | cómo se llamaba | comment [il/elle] s'appelait | , wie [er/sie] heiße"

- name: requests
  openings:
    - "{A} asked {B} to wait | {A} le pidió {a B} que esperara | {A} a demandé {à B} d'attendre | {A} bat {acc B} zu warten"
    - "{A} told {B} to leave | {A} le dijo {a B} que se fuera | {A} a dit {à B} de partir | {A} forderte {acc B} auf zu gehen"
    - "{A} advised {B} to return later | {A} le aconsejó {a B} que volviera más tarde | {A} a conseillé {à B} de revenir plus tard | {A} riet {dat B}, später wiederzukommen"
    - "{A} didn't let {B} in | {A} no dejó entrar {a B} | {A} n'a pas laissé entrer {B} | {A} ließ {acc B} nicht herein"
    - "{A} refused to see {B} | {A} se negó a ver {a B} | {A} a refusé de voir {B} | {A} weigerte sich, {acc B} zu empfangen"
  first:
    - "because [he/she] was busy with something else | porque estaba ocupad[o/a] con otra cosa | parce qu'[il/elle] était occup[é/ée] à autre chose | , weil [er/sie] mit etwas anderem beschäftigt war"
    - "since [he/she] had to finish a report | ya que tenía que terminar un informe | car [il/elle] devait finir un rapport | , da [er/sie] einen Bericht fertigstellen musste"
    - "as [he/she] wanted to be alone | ya que quería estar sol[o/a] | car [il/elle] voulait être seu[l/le] | , da [er/sie] allein sein wollte"
    - "because [he/she] had a headache | porque le dolía la cabeza | parce qu'[il/elle] avait mal à la tête | , weil [er/sie] Kopfschmerzen hatte"
  second:
    - "because [he/she] had come too early | porque [él/ella] había llegado demasiado pronto | parce qu'[il/elle] était ven[u/ue] trop tôt | , weil [er/sie] zu früh gekommen war"
    - "since [he/she] didn't have an appointment | ya que [él/ella] no tenía cita | car [il/elle] n'avait pas de rendez-vous | , da [er/sie] keinen Termin hatte"
    - "because [he/she] was drunk | porque [él/ella] estaba borrach[o/a] | parce qu'[il/elle] était ivre | , weil [er/sie] betrunken war"
    - ", but [he/she] insisted | , pero [él/ella] insistió | , mais [il/elle] a insisté | , aber [er/sie] blieb hartnäckig"

- name: opinions
  definite: true
  openings:
    - "{A} admires {B} | {A} admira {a B} | {A} admire {B} | {A} bewundert {acc B}"
    - "{A} likes {B} | {A} aprecia {a B} | {A} aime bien {B} | {A} mag {acc B}"
    - "{A} trusts {B} | {A} confía en {B} | {A} fait confiance {à B} | {A} vertraut {dat B}"
    - "{A} respects {B} | {A} respeta {a B} | {A} respecte {B} | {A} respektiert {acc B}"
    - "{A} often works with {B} | {A} trabaja a menudo con {B} | {A} travaille souvent avec {B} | {A} arbeitet oft mit {dat B}"
    - "{A} learns a lot from {B} | {A} aprende mucho {de B} | {A} apprend beaucoup {de B} | {A} lernt viel {von B}"
  first:
    - "because [he/she] values honesty | porque valora la honestidad | parce qu'[il/elle] apprécie l'honnêteté | , weil [er/sie] Ehrlichkeit schätzt"
    - ", although [he/she] doesn't admit it | , aunque no lo admite | , même [s'il/si elle] ne l'admet pas | , obwohl [er/sie] es nicht zugibt"
    - ", and [he/she] tells everyone so | y se lo dice a todo el mundo | , et [il/elle] le dit à tout le monde | , und [er/sie] erzählt es allen"
    - "since [he/she] is new here and needs support | ya que es nuev[o/a] aquí y necesita apoyo | car [il/elle] est nouve[au/lle] ici et a besoin de soutien | , da [er/sie] hier neu ist und Unterstützung braucht"
  second:
    - "because [he/she] is smart and honest | porque [él/ella] es inteligente y honest[o/a] | parce qu'[il/elle] est intelligen[t/te] et honnête | , weil [er/sie] klug und ehrlich ist"
    - "since [he/she] always keeps [his/her] word | ya que [él/ella] siempre cumple su palabra | car [il/elle] tient toujours parole | , da [er/sie] immer [sein/ihr] Wort hält"
    - "because [he/she] never gives up | porque [él/ella] nunca se rinde | parce qu'[il/elle] n'abandonne jamais | , weil [er/sie] nie aufgibt"
    - "and follows [his/her] example | y sigue su ejemplo | et suit son exemple | und folgt [seinem/ihrem] Beispiel"
    - "and considers [him/her] a friend | y [lo/la] considera [un amigo/una amiga] | et [le/la] considère comme [un ami/une amie] | und betrachtet [ihn/sie] als Freun[d/din]"

- name: rivalry
  definite: true
  openings:
    - "{A} envies {B} | {A} envidia {a B} | {A} envie {B} | {A} beneidet {acc B}"
    - "{A} hates {B} | {A} odia {a B} | {A} déteste {B} | {A} hasst {acc B}"
    - "{A} is a little afraid of {B} | {A} tiene un poco de miedo {de B} | {A} a un peu peur {de B} | {A} hat ein wenig Angst vor {dat B}"
    - "{A} earns less than {B} | {A} gana menos que {B} | {A} gagne moins {que B} | {A} verdient weniger als {B}"
  first:
    - "because [he/she] lacks confidence | porque le falta confianza | parce qu'[il/elle] manque de confiance | , weil es [ihm/ihr] an Selbstvertrauen fehlt"
    - ", but [he/she] tries to hide it | , pero intenta ocultarlo | , mais [il/elle] essaie de le cacher | , aber [er/sie] versucht, es zu verbergen"
    - ", so [he/she] is looking for another job | , así que está buscando otro trabajo | , alors [il/elle] cherche un autre emploi | , deshalb sucht [er/sie] eine andere Stelle"
  second:
    - "because [he/she] has powerful friends | porque [él/ella] tiene amigos poderosos | parce qu'[il/elle] a des amis puissants | , weil [er/sie] mächtige Freunde hat"
    - "and never speaks to [him/her] | y nunca habla con [él/ella] | et ne lui parle jamais | und spricht nie mit [ihm/ihr]"
    - "since [he/she] is so successful | ya que [él/ella] tiene mucho éxito | car [il/elle] a beaucoup de succès | , da [er/sie] so erfolgreich ist"

- name: hiring
  work: true
  openings:
    - "{A} hired {B} | {A} contrató {a B} | {A} a engagé {B} | {A} stellte {acc B} ein"
    - "{A} chose {B} for the project | {A} eligió {a B} para el proyecto | {A} a choisi {B} pour le projet | {A} wählte {acc B} für das Projekt aus"
    - "{A} paid {B} well | {A} le pagó bien {a B} | {A} a bien payé {B} | {A} bezahlte {acc B} gut"
    - "{A} offered {B} a contract | {A} le ofreció un contrato {a B} | {A} a proposé un contrat {à B} | {A} bot {dat B} einen Vertrag an"
  first:
    - "because [he/she] couldn't do everything [himself/herself] | porque no podía hacerlo todo [él mismo/ella misma] | parce qu'[il/elle] ne pouvait pas tout faire [lui/elle]-même | , weil [er/sie] nicht alles selbst machen konnte"
    - "since [he/she] urgently needed help | ya que necesitaba ayuda urgentemente | car [il/elle] avait un besoin urgent d'aide | , da [er/sie] dringend Hilfe brauchte"
    - "although [he/she] had little money | aunque tenía poco dinero | même [s'il/si elle] avait peu d'argent | , obwohl [er/sie] wenig Geld hatte"
    - "when [he/she] started [his/her] own company | cuando fundó su propia empresa | quand [il/elle] a créé sa propre entreprise | , als [er/sie] [seine/ihre] eigene Firma gründete"
  second:
    - "because [he/she] speaks three languages | porque [él/ella] habla tres idiomas | parce qu'[il/elle] parle trois langues | , weil [er/sie] drei Sprachen spricht"
    - "since [he/she] works very fast | ya que [él/ella] trabaja muy rápido | car [il/elle] travaille très vite | , da [er/sie] sehr schnell arbeitet"
    - "because [he/she] had a good reputation | porque [él/ella] tenía buena reputación | parce qu'[il/elle] avait bonne réputation | , weil [er/sie] einen guten Ruf hatte"
    - "and showed [him/her] the office | y le enseñó la oficina | et lui a montré le bureau | und zeigte [ihm/ihr] das Büro"

- name: encounters
  openings:
    - "{A} saw {B} at the station | {A} vio {a B} en la estación | {A} a vu {B} à la gare | {A} sah {acc B} am Bahnhof"
    - "{A} met {B} in the park | {A} se encontró con {B} en el parque | {A} a rencontré {B} dans le parc | {A} traf {acc B} im Park"
    - "{A} waited for {B} outside | {A} esperó {a B} fuera | {A} a attendu {B} dehors | {A} wartete draußen auf {acc B}"
    - "{A} greeted {B} | {A} saludó {a B} | {A} a salué {B} | {A} begrüßte {acc B}"
    - "{A} stopped {B} on the street | {A} paró {a B} en la calle | {A} a arrêté {B} dans la rue | {A} hielt {acc B} auf der Straße an"
    - "{A} had breakfast with {B} | {A} desayunó con {B} | {A} a pris le petit déjeuner avec {B} | {A} frühstückte mit {dat B}"
  first:
    - "before [he/she] went to work | antes de ir a trabajar | avant d'aller travailler | , bevor [er/sie] zur Arbeit ging"
    - ", and then [he/she] took the bus | y luego tomó el autobús | , puis [il/elle] a pris le bus | , und dann nahm [er/sie] den Bus"
    - "and said [he/she] was moving to Paris | y dijo que se mudaba a París | et a dit qu'[il/elle] déménageait à Paris | und sagte, [er/sie] ziehe nach Paris"
    - "and talked about [himself/herself] for an hour | y habló de sí mism[o/a] durante una hora | et a parlé [de lui/d'elle] pendant une heure | und redete eine Stunde lang über sich selbst"
  second:
    - "and gave [him/her] the keys | y le dio las llaves | et lui a donné les clés | und gab [ihm/ihr] die Schlüssel"
    - "and shook [his/her] hand | y le estrechó la mano | et lui a serré la main | und schüttelte [ihm/ihr] die Hand"
    - "and asked how [he/she] was doing | y le preguntó cómo estaba | et lui a demandé comment [il/elle] allait | und fragte, wie es [ihm/ihr] gehe"
    - "and walked with [him/her] to the bank | y [lo/la] acompañó al banco | et l'a accompagn[é/ée] à la banque | und begleitete [ihn/sie] zur Bank"

- name: a clause each
  openings:
    - "When {A} opened the door, | Cuando {A} abrió la puerta, | Quand {A} a ouvert la porte, | Als {A} die Tür öffnete,"
    - "While {A} was waiting, | Mientras {A} esperaba, | Pendant {que A} attendait, | Während {A} wartete,"
    - "As soon as {A} finished speaking, | En cuanto {A} terminó de hablar, | Dès {que A} a fini de parler, | Sobald {A} ausgeredet hatte,"
    - "Although {A} said nothing, | Aunque {A} no dijo nada, | Même si {A} n'a rien dit, | Obwohl {A} nichts sagte,"
  first:
    - "{B} gave [him/her] a glass of wine | {B} le dio una copa de vino | {B} lui a donné un verre de vin | gab [ihm/ihr] {B} ein Glas Wein"
    - "{B} looked at [him/her] | {B} [lo/la] miró | {B} l'a regard[é/ée] | sah {B} [ihn/sie] an"
    - "{B} took a picture of [him/her] | {B} le sacó una foto | {B} l'a pri[s/se] en photo | machte {B} ein Foto von [ihm/ihr]"
  second:
    - "{B} put on [his/her] hat | {B} se puso el sombrero | {B} a mis son chapeau | setzte {B} [seinen/ihren] Hut auf"
    - "{B} announced that [he/she] was leaving | {B} anunció que se iba | {B} a annoncé qu'[il/elle] partait | verkündete {B}, dass [er/sie] gehe"
    - "{B} poured [himself/herself] a coffee | {B} se sirvió un café | {B} s'est servi un café | schenkte sich {B} einen Kaffee ein"

- name: one person acts
  openings:
    - "{A} spent the day at home | {A} pasó el día en casa | {A} a passé la journée à la maison | {A} verbrachte den Tag zu Hause"
    - "{A} left the office early | {A} salió temprano de la oficina | {A} a quitté le bureau tôt | {A} verließ das Büro früh"
    - "{A} took a taxi | {A} tomó un taxi | {A} a pris un taxi | {A} nahm ein Taxi"
    - "{A} canceled the trip | {A} canceló el viaje | {A} a annulé le voyage | {A} sagte die Reise ab"
    - "{A} didn't work yesterday | {A} no trabajó ayer | {A} n'a pas travaillé hier | {A} arbeitete gestern nicht"
    - "We had to help {A} | Tuvimos que ayudar {a A} | Nous avons dû aider {A} | Wir mussten {dat A} helfen"
    - "I drove {A} home | Llevé {a A} a casa | J'ai ramené {A} à la maison | Ich fuhr {acc A} nach Hause"
  first:
    - "because [he/she] was tired | porque estaba cansad[o/a] | parce qu'[il/elle] était fatigu[é/ée] | , weil [er/sie] müde war"
    - "because [he/she] had a fever | porque tenía fiebre | parce qu'[il/elle] avait de la fièvre | , weil [er/sie] Fieber hatte"
    - "since [he/she] wasn't feeling well | ya que no se sentía bien | car [il/elle] ne se sentait pas bien | , da [er/sie] sich nicht wohlfühlte"
    - "as [he/she] had slept badly | ya que había dormido mal | car [il/elle] avait mal dormi | , da [er/sie] schlecht geschlafen hatte"
    - "because [his/her] back hurt | porque le dolía la espalda | parce qu'[il/elle] avait mal au dos | , weil [ihm/ihr] der Rücken wehtat"

- name: one person speaks
  openings:
    - "{A} says | {A} dice | {A} dit | {A} sagt"
    - "{A} thinks | {A} cree | {A} pense | {A} glaubt"
    - "{A} knows | {A} sabe | {A} sait | {A} weiß"
    - "{A} admits | {A} admite | {A} admet | {A} gibt zu"
    - "{A} keeps telling us | {A} no para de decirnos | {A} nous répète | {A} erzählt uns ständig"
  definite: true
  first:
    - "that [he/she] is right | que tiene razón | qu'[il/elle] a raison | , dass [er/sie] recht hat"
    - "that [he/she] works too much | que trabaja demasiado | qu'[il/elle] travaille trop | , dass [er/sie] zu viel arbeitet"
    - "that [he/she] needs a new computer | que necesita un ordenador nuevo | qu'[il/elle] a besoin d'un nouvel ordinateur | , dass [er/sie] einen neuen Computer braucht"
    - "that [he/she] is too old for this | que es demasiado viej[o/a] para esto | qu'[il/elle] est trop [vieux/vieille] pour ça | , dass [er/sie] zu alt dafür ist"
    - "that [he/she] can't live without music | que no puede vivir sin música | qu'[il/elle] ne peut pas vivre sans musique | , dass [er/sie] ohne Musik nicht leben kann"
    - "that nobody understands [him/her] | que nadie [lo/la] entiende | que personne ne [le/la] comprend | , dass niemand [ihn/sie] versteht"

- name: one person is the object
  openings:
    - "I saw {A} this morning | Vi {a A} esta mañana | J'ai vu {A} ce matin | Ich sah {acc A} heute Morgen"
    - "We talked to {A} | Hablamos con {A} | Nous avons parlé {à A} | Wir sprachen mit {dat A}"
    - "Tom visited {A} | Tom visitó {a A} | Tom a rendu visite {à A} | Tom besuchte {acc A}"
    - "They found {A} in the kitchen | Encontraron {a A} en la cocina | Ils ont trouvé {A} dans la cuisine | Sie fanden {acc A} in der Küche"
    - "I knocked on {A}'s door | Llamé a la puerta {de A} | J'ai frappé à la porte {de A} | Ich klopfte {bei A} an die Tür"
  first:
    - ", and [he/she] seemed happy | , y parecía content[o/a] | , et [il/elle] semblait heureu[x/se] | , und [er/sie] wirkte glücklich"
    - ", but [he/she] didn't say a word | , pero no dijo ni una palabra | , mais [il/elle] n'a pas dit un mot | , aber [er/sie] sagte kein Wort"
    - "while [he/she] was eating | mientras [él/ella] comía | pendant qu'[il/elle] mangeait | , während [er/sie] aß"
    - ", but [he/she] had no time | , pero [él/ella] no tenía tiempo | , mais [il/elle] n'avait pas le temps | , aber [er/sie] hatte keine Zeit"

- name: one person in a short sentence
  definite: true
  openings:
    - "{A} | {A} | {A} | {A}"
  first:
    - "has lost [his/her] keys again | ha vuelto a perder sus llaves | a encore perdu ses clés | hat wieder [seine/ihre] Schlüssel verloren"
    - "loves [his/her] work very much | ama mucho su trabajo | aime beaucoup son travail | liebt [seine/ihre] Arbeit sehr"
    - "lives with [his/her] parents | vive con sus padres | vit avec ses parents | wohnt bei [seinen/ihren] Eltern"
    - "is proud of [himself/herself] | está orgullos[o/a] de sí mism[o/a] | est [fier de lui/fière d'elle] | ist stolz auf sich"
    - "did what [he/she] could | hizo lo que pudo | a fait ce qu'[il/elle] a pu | tat, was [er/sie] konnte"
    - "sings when [he/she] is alone | canta cuando está sol[o/a] | chante quand [il/elle] est seu[l/le] | singt, wenn [er/sie] allein ist"
    - "is young, but [he/she] is very talented | es joven, pero tiene mucho talento | est jeune, mais [il/elle] a beaucoup de talent | ist jung, aber [er/sie] ist sehr begabt"
    - "isn't here; [he/she] has gone out | no está aquí; ha salido | n'est pas là ; [il/elle] est sort[i/ie] | ist nicht hier; [er/sie] ist weggegangen"
    - "took [his/her] dog with [him/her] | se llevó a su perro | a emmené son chien avec [lui/elle] | nahm [seinen/ihren] Hund mit"
    - "will come if [he/she] can | vendrá si puede | viendra [s'il/si elle] le peut | wird kommen, wenn [er/sie] kann"
