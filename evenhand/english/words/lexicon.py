"""The classes of English words that settle what a pronoun does in its sentence."""

from evenhand.english.words.tokens import words

DETERMINERS = words("""a an the this that these those some any each another either neither no all
    both such my your his her its our their whose enough every""")
SUBJECTS = words("i we he she they")
PRONOUNS = SUBJECTS | words("""you it me us him them mine yours hers ours theirs myself yourself
    himself herself itself ourselves themselves themself something anything nothing everything
    someone anyone everyone somebody anybody nobody everybody none""")
HE_AND_SHE = words("he him his himself she her hers herself")
QUESTION_WORDS = words("who whom what which when where why how")
SUBORDINATORS = QUESTION_WORDS | words("""that because if unless whether although though while
    whilst whereas until till since once as after before whenever wherever whatever whoever
    whichever lest than""")
CONJUNCTIONS = words("and or but nor yet so &")
PREPOSITIONS = words("""about above across against along alongside amid among amongst around at
    atop behind below beneath beside besides between beyond by despite down during except for from
    in into of off on onto out over per regarding concerning including through throughout to toward
    towards under underneath unlike up upon versus via vs with within without due""")
AUXILIARIES = words("""am is are was were be been has have had do does did would shall should can
    could may must cannot isn't aren't wasn't weren't hasn't haven't hadn't don't doesn't didn't
    won't wouldn't shouldn't can't couldn't mustn't ain't""")
ADVERBS = words("""again ago ahead almost alone aloud already also altogether always anew anymore
    anyway anyhow anywhere apart aside away afterwards afterward abroad aboard ashore awake asleep
    alive afraid aware unaware alike beforehand else elsewhere even ever everywhere forever forth
    hence here however indeed instead just maybe meanwhile moreover never nevertheless nonetheless
    not now nowadays nowhere often otherwise perhaps please quite rather regardless seldom somehow
    sometime sometimes someday somewhat somewhere soon still there thereafter therefore thus today
    together tomorrow tonight too twice yesterday yes hello goodbye""")
CLOSED = DETERMINERS | PRONOUNS | SUBORDINATORS | CONJUNCTIONS | PREPOSITIONS | AUXILIARIES
DEGREE = words("very most more less least much pretty far well then once quite rather almost")
"""Adverbs that may stand inside a noun phrase: her very best work."""
LOOSE_ADVERBS = words("""back home next last first later earlier early late right straight forward
    inside outside upstairs downstairs downtown overseas online overnight past near like well hard
    harder better fast faster close closer long longer best daily weekly monthly yearly hourly
    personally further round""")
"""Adverbs that are also nouns or adjectives."""
NOT_ADVERBS = words("""family ally belly bully reply supply assembly anomaly monopoly rally folly
    tally jelly lily butterfly july italy homily melancholy apply rely comply imply multiply fly
    only lovely lonely friendly elderly ugly silly lively costly timely likely unlikely orderly
    curly holy deadly scholarly motherly fatherly quarterly nightly bubbly""")
TIMES = words("""time times day days week weeks weekend month months quarter year years morning
    afternoon evening night hour hours minute minutes spring summer autumn fall winter semester
    monday tuesday wednesday thursday friday saturday sunday""")
NUMBERS = words("""one two three four five six seven eight nine ten eleven twelve fifteen twenty
    thirty forty fifty hundred hundreds thousands several many few multiple numerous countless""")

VERBS = words("""accept achieve acquire adapt add adjust admire admit adopt advise afford agree
    allocate allow analyse analyze announce anticipate apologise apologize appear apply appreciate
    approve argue arrange arrive ask assess assign assume attend avoid bake become begin behave
    believe belong borrow breathe bring build buy calculate carry celebrate choose clarify
    collaborate collect come commit communicate compare compete complain comply conclude confirm
    connect consider consult continue contribute convince cooperate cope create decide defend define
    deliver demonstrate deny depend describe deserve determine develop die disagree disappear
    discover discuss earn eat educate emphasise emphasize enable encourage engage enjoy enroll
    ensure enter establish evaluate examine exceed excel execute expand expect explain explore fail
    feel find follow forget forgive gather generate get give go grow handle hate hear hesitate
    identify ignore imagine implement improve include inform insist inspect inspire install intend
    introduce invest investigate invite involve join keep know learn leave lend let listen live lose
    maintain make manage marry meet motivate navigate negotiate obtain operate organise organize
    overcome oversee owe participate perform persuade possess pray prefer prepare pretend prevent
    prioritise prioritize proceed promote propose protect prove provide publish pursue put qualify
    quit react read realise realize receive recognise recognize recommend recover reduce refer
    reflect refuse relax relocate rely remain remember remind remove replace represent require
    resign resolve respond retire rewrite satisfy save say see seek seem sell send serve settle sing
    sit solve speak specialise specialize spend steal strive submit succeed suffer suggest supervise
    survive take teach tell tend think thrive translate try understand verify want wear write""")
"""Seldom nouns."""
NOUN_VERBS = words("""act address advance advocate aim answer approach assist attempt audit balance
    bear beat benefit blame blush book break budget call care catch cause challenge change charge
    chat check claim clean climb close coach code comment complete conduct contact control cook
    coordinate copy cost count cover craft cross cry cut dance deal debug decline delegate demand
    deploy design direct display document doubt draft draw dream dress drink drive drop edit end
    escape estimate exercise exhibit experience express face fall fear fight figure file fill finish
    fit fix fly focus foster gain grab guess guide head help hire hit hold hope host hunt increase
    influence interrupt interview jump kick lack land laugh launch lead lie lift like locate look
    love mean measure mention mentor miss model monitor move need nod note notice offer open order
    own pack paint park pass pause pay pick plan play post practice practise present process produce
    program progress promise pull push question raise reach record refund regret relate release rent
    repair repeat reply report request research respect rest return review ride rise risk run
    schedule score scream search set shake share shine shop shout show sign sleep smile smoke sound
    stand start state stay step stop struggle study supply support swim switch talk test thank throw
    touch track train transfer transition travel treat trust turn type update use value visit
    volunteer vote wait wake walk wash watch wave welcome win wish wonder work worry yell""")
IRREGULAR_PAST = words("""ate became began bought brought built came caught chose drew drove fell
    felt flew forgot found gave got grew heard held kept knew led left lent lost made meant met paid
    ran said sat saw sent sold sought spent spoke stood taught thought told took understood went won
    wore wrote""")
PARTICIPLES = words("""been become begun bought brought built caught chosen come done drawn driven
    eaten fallen felt flown forgotten found given gone got gotten grown had heard held hit kept
    known led left lent let lost made meant met paid put quit read run said sat seen sent set shown
    slept sold sought spent spoken stolen stood taken taught thought thrown told understood won worn
    written""")
STATES = words("""accustomed allowed annoyed ashamed based bored committed concerned confused
    convinced dedicated delighted depressed determined disabled disappointed divorced done dressed
    driven educated embarrassed employed engaged enrolled entitled excited exhausted expected
    experienced focused frightened frustrated gifted gone hired impressed interested involved known
    licensed located lost married motivated organised organized overqualified overwhelmed pleased
    prepared qualified related relaxed relieved required respected retired satisfied scared
    scheduled set shocked skilled stressed suited supposed surprised talented terrified thrilled
    tired underpaid unemployed used worried""")
"""Participles that follow "is" more often than "has"."""
ADJECTIVES = words("""able angry anxious attractive bad beautiful bossy brave brilliant busy calm
    capable clever cold comfortable competent confident crazy curious dead different difficult
    dishonest eligible emotional famous fit free friendly funny furious glad good great guilty happy
    happier helpful honest hungry ideal ill impatient incompetent ineligible innocent intelligent
    jealous kind late lazy liable lonely lucky mad miserable nervous nice perfect polite popular
    pregnant proud quiet ready reliable responsible rich rude sad safe sick smart sorry strong
    stronger stupid successful suitable sure suspicious unable uncomfortable uneasy unfit unhappy
    unreliable unsuitable upset valuable warm weak welcome worthy wrong young""")


def _forms(verbs: str, irregular: str = "") -> frozenset[str]:
    endings = {
        form
        for verb in verbs.split()
        for stem in [verb.removesuffix("e")]
        for form in (verb, f"{verb}s", f"{verb}es", f"{stem}ed", f"{stem}ing")
    }
    return frozenset(endings) | words(irregular)


CAUSING = _forms("let make help", "made letting")
PERCEIVING = _forms("see hear watch notice feel have", "saw seen heard felt had has")
"""With CAUSING, the verbs that take an object and a bare verb: saw her leave."""
JUDGING = _forms(
    "find make keep leave consider call think deem drive get prove declare want see rate hold set",
    "found made kept left thought drove got getting saw seen held",
)
"""Take an object and an adjective: found her rude."""
GIVING = _forms(
    "give offer provide send show hand lend bring buy sell pay grant award promise serve teach "
    "get feed",
    "gave given sent shown lent brought bought sold paid taught got getting fed",
)
"""Take two objects, or one."""
ADDRESSING = _forms("tell ask owe wish charge cost deny fine", "told denied denies")
"""Take a person first, nearly always."""
GIFTS = words("""access advice aid assistance attention breakfast cash coffee comfort compensation
    confidence courage credit dinner encouragement feedback food guidance help hope information
    insight leave luck lunch medication medicine money peace permission pleasure power praise
    priority proof reason relief respect room space strength support tea thanks time training
    treatment trouble water work asylum authority autonomy bail care citizenship control coverage
    custody employment experience exposure flexibility freedom housing independence insurance parole
    responsibility tenure english math maths""")
"""Given without an article: gave her advice."""
OWN_PLURALS = words("""parents children kids sons daughters friends colleagues coworkers students
    clients customers patients employees staff peers neighbors neighbours siblings brothers sisters
    relatives teammates bills taxes debts dues loans respects regards condolences apologies thoughts
    views opinions reasons hands eyes skills abilities services belongings things shares studies
    findings results feelings emotions strengths talents qualifications credentials""")
"""More often had than received: paid her bills."""


def is_adverb(word: str) -> bool:
    return word in ADVERBS or (word.endswith("ly") and word not in NOT_ADVERBS and "-" not in word)


def is_verb(word: str) -> bool:
    return word in VERBS or word in NOUN_VERBS


def is_participle(word: str) -> bool:
    return word in PARTICIPLES or (word.endswith("ed") and len(word) > 4 and word[-3] != "e")


def ends_in_s(word: str) -> bool:
    """Shaped like a plural noun, or a verb in the third person."""
    return len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
