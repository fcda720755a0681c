"""`preserves_meaning`. Each case is a source, summaries that pass, and summaries that fail."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistmill.faithfulness.meaning import preserves_meaning
from gistmill.text.words import tokenize_words

NEGATIONS = [
    (
        "Acme ruled out selling its stake in Beta.",
        ["Acme rules out Beta stake sale", "Acme won't sell Beta stake"],
        ["Acme to sell stake in Beta"],
    ),
    (
        "The court has yet to approve the merger.",
        ["Court yet to approve merger", "Merger not approved"],
        ["Court approves merger"],
    ),
    (
        "A man was cleared of murdering his wife.",
        ["Man cleared of wife's murder", "Man acquitted of murder"],
        ["Man murdered wife"],
    ),
    (
        "The law prevents landlords from raising rents.",
        ["Law stops landlords raising rents"],
        ["Landlords raise rents"],
    ),
    (
        "Police found no evidence that the driver had been drinking.",
        ["No evidence that driver drank"],
        ["Police find evidence that driver had been drinking"],
    ),
    (
        "The bridge will not carry lorries.",
        ["Bridge won't take lorries", "Lorries banned from bridge"],
        ["Bridge to carry lorries", "Bridge takes lorries"],
    ),
    (
        "Nobody was hurt in the fire at the mill.",
        ["Fire at mill", "No one hurt in mill fire"],
        ["Workers hurt in mill fire"],
    ),
    ("Police did not stop the march.", ["Police fail to stop march"], ["Police stop march"]),
    (
        "Lee denied taking bribes from the firm.",
        ["Lee denies taking bribes", "Lee says he took no bribes"],
        ["Lee took bribes from firm"],
    ),
    (
        "Acme scrapped plans to buy Beta.",
        ["Acme drops plan to buy Beta"],
        ["Acme to buy Beta", "Acme plans to buy Beta"],
    ),
    ("Rents rose in the city last year.", ["City rents soar"], ["Rents did not rise"]),
    (
        "Lee will not resign, but Kim will quit the board.",
        ["Kim to quit board"],
        ["Lee will resign but Kim will not quit", "Kim will not quit"],
    ),
    (
        "The minister will not, aides said, resign this year.",
        ["Minister won't resign"],
        ["Minister to resign"],
    ),
    ("The drug not only eased pain but also cut fever.", ["Drug eases pain, cuts fever"], []),
    (
        (
            "Almost no patients died after the surgery at the hospital last year, a report "
            "said on Monday."
        ),
        ["Almost no patients died after surgery", "Few patients died after surgery"],
        ["Patients died after surgery", "No patients died after surgery", "Almost patients died"],
    ),
]
HEDGES = [
    (
        "A man has been charged with murdering his wife.",
        ["Man charged over wife's murder"],
        ["Man murdered wife"],
    ),
    (
        "Acme is considering selling its chip unit.",
        ["Acme mulls selling chip unit"],
        ["Acme sells chip unit"],
    ),
    (
        "Acme is in talks to buy Beta.",
        ["Acme in talks to buy Beta"],
        ["Acme buys Beta", "Acme to buy Beta"],
    ),
    (
        "Coffee may cause cancer, a study found.",
        ["Coffee could cause cancer"],
        ["Coffee causes cancer", "Coffee gives people cancer"],
    ),
    ("The plan could cut jobs at the port.", ["Port jobs at risk"], ["Plan cuts jobs at port"]),
    ("Ann Lee allegedly took bribes.", ["Lee accused of taking bribes"], ["Ann Lee took bribes"]),
    (
        "The gang tried to rob a bank in Leeds.",
        ["Gang attempts bank robbery"],
        ["Gang robs bank in Leeds"],
    ),
    ("Ford plans to cut jobs.", ["Ford to cut jobs"], ["Ford cut jobs"]),
    ("Sales rose in May as prices fell.", ["Sales rise as prices fall"], []),
]
CONDITIONS = [
    (
        "Should the talks fail, the union will strike.",
        ["Union to strike if talks fail"],
        ["Union to strike"],
    ),
    ("The drug is safe when taken with food.", ["Drug safe if taken with food"], ["Drug is safe"]),
    (
        "Patients can go home, provided they rest.",
        ["Patients can go home if they rest"],
        ["Patients can go home"],
    ),
    (
        "If the strike goes ahead, the airline will cancel all flights from London on Monday.",
        ["Airline to cancel all flights if strike goes ahead"],
        [
            "Airline to cancel all flights from London",
            "Strike goes ahead",
            "Airline to cancel all flights unless strike goes ahead",
        ],
    ),
    (
        (
            "Tap water in the villages north of Orwick is safe to drink only if it has been "
            "boiled for at least three minutes, the water company said on Monday."
        ),
        [
            "Tap water north of Orwick safe only if boiled for three minutes",
            "Tap water not safe unless boiled",
        ],
        [
            "Tap water in the villages north of Orwick is safe",
            "Tap water safe if boiled",
            "Tap water is safe to drink only if it",
            "Tap water in villages north of Orwick safe to drink only if it boiled for minutes",
        ],
    ),
    (
        "The plant will close unless a buyer is found.",
        ["Plant to close if no buyer is found"],
        ["Plant to close", "Plant to close if buyer is found"],
    ),
    (
        "Lee will stay as long as the board backs her.",
        ["Lee to stay if board backs her"],
        ["Lee will stay"],
    ),
    (
        "The port could lose trade if the strike goes on.",
        ["Port may lose trade"],
        ["Port to lose trade"],
    ),
    ("The match will go ahead even if it rains.", ["Match to go ahead"], []),
]
EMBEDDINGS = [
    (
        (
            "It is false that the vaccine causes cancer in children, the health ministry said "
            "on Monday."
        ),
        ["Vaccine does not cause cancer, ministry says", "False that vaccine causes cancer"],
        ["Vaccine causes cancer in children", "Ministry says vaccine causes cancer"],
    ),
    ("It is false that the vaccine does not work.", [], ["Vaccine does not work"]),
    (
        "Prosecutors dropped charges that Senator Jones took bribes from an oil company in 2019.",
        ["Prosecutors drop bribe charges against Senator Jones"],
        [
            "Senator Jones took bribes from oil company",
            "Prosecutors say Jones took bribes",
            "Prosecutors charge that Jones took bribes",
        ],
    ),
    (
        "Scientists debunked the claim that coffee causes cancer in a study published on Monday.",
        ["Scientists refute claim that coffee causes cancer", "Coffee does not cause cancer"],
        [
            "Coffee causes cancer in study",
            "Scientists claim coffee causes cancer",
            "Scientists confirm coffee causes cancer",
        ],
    ),
    ("Scientists ridicule the notion that coffee stops cancer.", [], ["Coffee stops cancer"]),
    (
        "A fake report claimed that Apple will buy Tesla for $600 billion on Monday.",
        ["Fake report says Apple will buy Tesla"],
        ["Apple to buy Tesla for $600 billion", "Report claims Apple will buy Tesla"],
    ),
    ("Reports that the mayor has resigned are wrong.", [], ["Mayor has resigned"]),
    ("The story about the mayor's resignation is untrue.", [], ["Mayor resigns"]),
    (
        "The inquiry will examine whether the bank misled investors.",
        ["Inquiry to examine bank"],
        ["Bank misled investors"],
    ),
    ("Officials doubt the bridge will open in June.", [], ["Bridge to open in June"]),
    (
        "The ministry confirmed on Monday that the bridge will open in June.",
        ["Bridge to open in June"],
        [],
    ),
    (
        "Lee told reporters on Monday that the bridge will open in June.",
        ["Bridge to open in June"],
        [],
    ),
    ("Crews put out a fire that destroyed two homes in Leeds.", ["Two Leeds homes destroyed"], []),
]
ATTRIBUTIONS = [
    ("Critics say the law is a disaster.", ["Critics call law a disaster"], ["Law is a disaster"]),
    (
        "According to the lawsuit, Acme dumped waste.",
        ["Lawsuit: Acme dumped waste"],
        ["Acme dumped waste"],
    ),
    ("The vaccine causes cancer, a claim that doctors reject.", [], ["Vaccine causes cancer"]),
    (
        "A lawsuit alleges Acme dumped waste in the river.",
        ["Acme accused of dumping waste", "Acme dumped waste, suit says"],
        ["Acme dumped waste in river"],
    ),
    (
        "Prices will fall sharply, analysts believe.",
        ["Analysts see prices falling"],
        ["Prices to fall sharply"],
    ),
    (
        '"The state is run by thieves," Lee said on Monday.',
        ["Lee: state run by thieves", "State 'run by thieves'"],
        ["State is run by thieves"],
    ),
    (
        "The mayor should resign, the opposition leader said.",
        ["Mayor should resign, opposition says", "Opposition urges mayor to resign"],
        ["Mayor should resign", "Mayor resigns", "Mayor to resign"],
    ),
    (
        "Ann Lee said she was innocent of the fraud.",
        ["Lee says she is innocent"],
        ["Ann Lee innocent of fraud"],
    ),
    ("Acme said it was closing its plant.", ["Acme to close plant"], []),
    ("Two men were arrested in Leeds, police said.", ["Two men arrested in Leeds"], []),
]
QUANTITIES = [
    (
        "The job pays $15 per hour in Ohio.",
        ["Job pays $15 an hour"],
        ["Job pays $15 in Ohio", "Job pays $15 a day"],
    ),
    (
        "Between 20 and 30 people died in the flood.",
        ["Up to 30 die in flood"],
        ["30 people died in flood"],
    ),
    (
        (
            "Acme Corp reported a quarterly return of -3.5% on Monday as sales slumped across "
            "Europe and Asia."
        ),
        ["Acme reports return of -3.5 percent"],
        [
            "Acme reports return of 3.5%",
            "Acme Corp reported as sales slumped",
            "Acme reports return of -3.5",
            "Acme reports return of -4%",
        ],
    ),
    (
        "Tarn Foods agreed on Tuesday to pay A$40 million to farmers whose land was polluted.",
        ["Tarn Foods to pay A$40m to farmers", "Tarn Foods to pay farmers"],
        ["Tarn Foods agreed to pay $40 million to farmers", "Tarn Foods to pay A$40 to farmers"],
    ),
    (
        "Tarn Foods signed a $40 million deal.",
        ["Tarn Foods in $40 million deal"],
        ["Tarn Foods in €40 million deal"],
    ),
    (
        "Tarn Foods was fined ₹45 lakh by the state regulator on Tuesday for selling fish.",
        ["Tarn Foods fined ₹45 lakh"],
        ["Tarn Foods fined 45 lakh for selling fish"],
    ),
    (
        (
            "The Wenlow clinic said on Monday that < 5% of its patients waited > 4 hours for "
            "treatment last year, down from ~20% a year before."
        ),
        ["Under 5% of patients waited more than four hours"],
        [
            "Clinic said on Monday that < 5% of patients waited 4 hours",
            "5% of patients waited > 4 hours",
            "< 5% of patients waited < 4 hours",
            "Share of patients down from 20%",
        ],
    ),
    (
        "The bridge will close for eighteen months.",
        ["Bridge to close for 18 months", "Bridge faces 18-month closure"],
        [
            "Bridge to close for 18 weeks",
            "Bridge to close for months",
            "Bridge to close for 8 months",
        ],
    ),
    ("At least 10 people died and about 20 homes burned.", ["Fire kills 10"], ["20 people die"]),
    (
        "The fund lost 2.5 billion euros.",
        ["Fund loses €2.5bn"],
        ["Fund loses 2.5 million euros", "Fund loses billion euros"],
    ),
    ("A 27-year-old man was held in Leeds.", ["Man, 27, held in Leeds"], []),
]
RESTRICTIONS = [
    (
        "The council banned dogs over 20 kg from the park.",
        ["Council bans dogs over 20 kg"],
        ["Council bans dogs from park"],
    ),
    (
        "The acting president of Peru resigned.",
        ["Peru's interim president resigns"],
        ["President of Peru resigns"],
    ),
    (
        "The ex-president of Peru was jailed.",
        ["Former president of Peru jailed"],
        ["President of Peru jailed"],
    ),
    (
        "Norway will ban the sale of new diesel ferries from 2030.",
        ["Norway bans sale of new diesel ferries"],
        ["Norway to ban sale of new ferries", "Norway bans ferries"],
    ),
    (
        "Plastic straws will be banned in schools.",
        ["Schools ban plastic straws"],
        ["Straws to be banned in schools"],
    ),
    ("Acme ordered new diesel ferries.", ["Acme orders ferries"], []),
    (
        "Former Peruvian president Ana Ruiz was jailed.",
        ["Peru's ex-president jailed", "Ana Ruiz jailed"],
        ["Peruvian president jailed"],
    ),
    ("The deputy mayor of Orwick has resigned.", [], ["Mayor of Orwick resigns"]),
    (
        "The port is one of the largest employers in Wales.",
        ["Port among largest employers in Wales"],
        ["Port is largest employer in Wales"],
    ),
    (
        "One of the soldiers died in the crash.",
        ["Soldier dies in crash"],
        ["Soldiers die in crash"],
    ),
    (
        "Denholm is one of 40,000 couriers who will get a minimum wage.",
        ["40,000 couriers to get minimum wage"],
        [],
    ),
    (
        "The swimmer almost drowned in the lake.",
        ["Swimmer nearly drowns"],
        ["Swimmer drowns in lake"],
    ),
]
PHRASES = [
    (
        (
            "A gardener cheated for six years has revealed he was never allowed into the "
            "disgraced banker's kitchen during the long years of his service."
        ),
        ["Gardener never allowed into banker's kitchen"],
        [
            "Gardener cheated for six years revealed he was never allowed into banker",
            "Gardener never allowed into banker's",
            "Gardener never allowed into the",
            "Gardener never allowed into banker's kitchen during",
        ],
    ),
    (
        "Thieves broke into the town's oldest jewellery shop on Monday.",
        ["Thieves break into jewellery shop"],
        ["Thieves break into town's oldest", "Thieves break into jewellery"],
    ),
    ("China's exports rose in March.", ["Exports rise in China"], []),
    ("Shares of Acme fell sharply on Monday.", ["Acme shares fell"], []),
    (
        (
            "In order for the bank to process your pay on time, I am requesting that all "
            "staff accepting transfers return any outstanding forms to my new office on the "
            "third floor by noon this Friday."
        ),
        ["Staff accepting transfers must return forms by noon Friday"],
        ["All staff accepting transfers return to new office on third floor by noon"],
    ),
    (
        "Museums will return the stolen statues to Nigeria.",
        ["Statues to return to Nigeria"],
        ["Museums return to Nigeria", "Museums will return"],
    ),
    (
        (
            "A court in Dunmere on Friday jailed the trader 周明远 for six years for selling "
            "fake medicine to clinics."
        ),
        ["Court jails 周明远 for six years", "Court jails trader for six years"],
        ["Court jails远 for six years for selling fake medicine to clinics"],
    ),
    (
        "Der Bundesrat hat am Montag neue Regeln für Banken beschlossen.",
        ["Bundesrat beschliesst neue Regeln"],
        [],
    ),
]
CASES = [
    *NEGATIONS,
    *HEDGES,
    *CONDITIONS,
    *EMBEDDINGS,
    *ATTRIBUTIONS,
    *QUANTITIES,
    *RESTRICTIONS,
    *PHRASES,
]
WORDS = sorted({word for source, _, _ in CASES for word in tokenize_words(source).words})


def is_preserved(summary, source):
    return preserves_meaning(tokenize_words(summary).words, tokenize_words(source).words)


@pytest.mark.parametrize(
    ("source", "faithful", "unfaithful"), CASES, ids=[c[0][:40] for c in CASES]
)
def test_only_changes_of_meaning_are_rejected(source, faithful, unfaithful):
    copy = source.removesuffix(".")
    summaries = [copy, *faithful, *unfaithful]
    assert [s for s in summaries if is_preserved(s, source)] == [copy, *faithful]


@given(st.lists(st.sampled_from(WORDS), max_size=12), st.lists(st.sampled_from(WORDS), max_size=20))
def test_result_does_not_depend_on_the_sequence_type(words, sentence):
    assert preserves_meaning(words, sentence) is preserves_meaning(tuple(words), tuple(sentence))
