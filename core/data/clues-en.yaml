# English clue terms. (a|b) is a choice, [brackets] mark the clue within its context, and ^ starts a sentence.
groups:
  because:
    order: effect-cause
    least_certainty: 0.2
    terms:
      - because
      - on the (ground|grounds) that
      - for the (simple |)reason that
      - (due|owing|thanks) to the fact that
  because-of:
    order: effect-cause
    least_certainty: 0.2
    terms:
      - because of
      - (due|owing|thanks) (|in part |largely |mainly |partly )to
      - as (a|the) (|direct )(result|consequence) of
      - on account of
      - in (the |)wake of
      - in (response|reaction) to
      - in retaliation for
      - for (fear|lack|want) of
  caused-by:
    order: effect-cause
    least_certainty: 0.2
    terms:
      - (caused|triggered|sparked|prompted|provoked|induced|fuelled|fueled|worsened|exacerbated|aggravated) by
      - caused (in part|partly|mainly|mostly|primarily|either|only) by
      - brought (about|on) by
      - (result|results|resulted|resulting|stem|stems|stemmed|stemming) from
      - (arise|arises|arose|arising) from
      - (attributed|attributable) to
      - blamed on
      - (is|are|was|were|be) [(a|the) (result|consequence|outcome) of]
      - (die|died|dies) [(of|from)]
  causes:
    order: cause-effect
    least_certainty: 0.2
    terms:
      - (cause|causes|caused)
      - (lead|leads|led) to
      - (result|results|resulted) in
      - (give|gives|gave|given) rise to
      - (bring|brings|brought) about
      - (triggered|sparked|prompted|provoked|induces|provokes)
      - (can|may|might|could|will|would) [(trigger|induce|provoke)]
      - (increase|increases|increased|raise|raises|reduce|reduces|lower|lowers) (the|your) (risk|chance|likelihood) of
      - (is|are|was|were) [(a|the) (|main |major |leading |common |most common |primary )(cause|causes) of]
      - (is|was) [the reason (for|why)]
  causing:
    order: cause-effect
    terms:
      - (causing|prompting|triggering|sparking|provoking|forcing|fuelling|fueling|killing|injuring|wounding)
      - (leading to|resulting in|giving rise to|thereby)
      - ", [(hitting|paralysing|crippling|throwing|halting|stranding|delaying|shutting)]"
      - ", [(claiming the lives|displacing|trapping)]"
      - (has|have|had) [(left|forced|affected|disrupted|paralysed|crippled|fuelled|angered)]
      - ", [(leaving|making it|disrupting|damaging|destroying|raising fears)]"
      - (that|which) [(killed|left|injured|claimed)]
      - which (|can |may |will |would |has |in turn )[(cause|causes|caused|lead to|leads to|led to)]
      - which (|can |may |will |would |has |in turn )[(result|results|resulted) in]
      - (due to|because of|as a result of|following) which
  so:
    order: cause-effect
    least_certainty: 0.2
    terms:
      - (,|;|and) [so]
      - (,|;|and) [(therefore|thus|hence|consequently|as a result|as a consequence|for this reason)]
      - (,|;|and) [(which is|that is|that's|that’s|this is) why]
  therefore:
    order: cause-effect
    previous_sentence: true
    terms:
      - ^(therefore|thus|hence|consequently|as a result|as a consequence)
      - ^for (this|that) reason
      - ^[(because of|due to|owing to|as a result of) (this|that)],
      - ^(this is|that is|that's|that’s|which is) why
      - ^(this|that) (|can |may |will |would |could |has |in turn )(cause|causes|caused|lead to|leads to|led to)
      - ^(this|that) (|can |may |will |would |could |has |in turn )(result|results|resulted) in
  this-is-because:
    order: effect-cause
    previous_sentence: true
    terms:
      - ^(this is|this was|that is|that's|that’s|it is|it's) (|mainly |partly |probably |likely )(because|because of|due to)
      - ^this (is|was|can be|may be) caused by
      - ^this (happens|happened|occurs) because
      - ^the reason (|for this |for that )(is|was) (that|because)
  since:
    order: effect-cause
    least_certainty: 0.2
    terms:
      - since
      - given that
      - ", [as]"
      - "[as] (they|he|she|it|police|the police|protesters|workers|hundreds|thousands|more than|most)"
  after:
    order: effect-cause
    terms:
      - (after|following)
      - (injured|killed|died|hurt|wounded|damaged|dead|injuries) [(when|in|during|as)]
      - "[when] (police|the police|protesters|a group|a mob|militants|maoists|some|he|they were|suspected|unidentified)"
      - (monday|tuesday|wednesday|thursday|friday|saturday|sunday|morning|evening|night|yesterday) [(when|as)]
  purpose:
    order: effect-cause
    terms:
      - (in a bid|in an attempt|in an effort) to
      - "[to] (protest|demand|press for|condemn|mark|disperse|quell|oppose|mourn|voice)"
      - "[to] (express|highlight|discuss|prevent|avoid|protect|end|stop)"
      - "[to] (enforce|urge|press|pressure|call for|denounce|defend)"
      - "[to] (draw attention|show solidarity|commemorate|celebrate|hand over|break up)"
      - "[to] (pacify|curb|control the situation|control the mob|maintain law|lodge|register their|push for|pay tribute)"
      - (aimed at|with the aim of)
      - (monday|tuesday|wednesday|thursday|friday|saturday|sunday|today|yesterday|streets|morning|here) [to]
      - (protest|strike|rally|march|campaign|agitation|demonstration|gathered|deployed|dharna|fast) [to]
      - (tear gas|teargas|bullets|cannon|cannons|opened fire|office|city|district|area|village|town) [to]
  grievance:
    order: effect-cause
    terms:
      - (demanding|seeking|alleging|condemning|accusing|urging|opposing|resenting|protesting|denouncing|calling for|calling on)
      - in (protest|protest against|protest at|support of|solidarity with)
      - against
      - "[for] (refusing|ignoring|violating|organising|setting fire|raising slogans|protesting|staging|murdering)"
      - "[for] (assaulting|defying|obstructing|opposing|speaking|acting|leading|holding)"
      - "[for] (carrying|spreading|causing|the murder|the killing|the attack|the death|the release|the arrest)"
      - "[for] (higher wages|better pay)"
      - (protest|protests|strike|rally|march|agitation|fast|campaign|movement|struggle) [for]
      - (blame|praised|thanked|sacked|dismissed|charged) [for]
      - ", [(saying|claiming|citing|fearing|complaining|warning|arguing|accused of)]"
      - (angered|enraged|irked|angry|upset|agitated|outraged|frustrated) (by|at|over|with)
      - in view of
      - "[as part of] (their|its|the nationwide|the ongoing|the protest|the agitation|a nationwide|the bandh)"
      - "[for] their (demands|rights|wages|release)"
      - protesting [against]
      - (protest|protests|protested|protesting|demonstration|demonstrations|strike|agitation|rally|march) [over]
      - (arrested|convicted|jailed|fined|sentenced|punished|suspended|criticised|criticized|booked|detained) [(for|over)]
      - (police|government|him|them|blamed|agitating|responsible|wanted) [for]
      - "[(for|over)] (allegedly|alleged|the alleged|failing|not|killing|attacking|inciting|taking part|participating)"
      - "[(for|over)] (his|her|their) (role|involvement|alleged|part|demands|failure)"
      - "[over] (wages|pay|the death|the killing|the arrest|the murder|the lack|the delay|plans|poor|a dispute|land)"
      - on (charges|the charge|the charges|suspicion) of
      - (anger|outrage|dispute|clash|clashes|clashed|unrest|violence) [over]

ignore:
  - (the|a|an|this|that|its|their|no|any|one|other|another|same|of|for|what) cause
  - (the|these|those|its|their|other|many|several|two|three|of|all|what) causes
  - (root|common|main|possible|likely|exact|known|unknown|underlying|genetic|leading|good|major) (cause|causes)
  - (cause|causes) (of|for|and|is|are)
  - what (caused|is causing|could cause|can cause|would cause)
  - (the|these|those|our|my|your|their|his|her|same|similar|different|good|better|best|search|test|of) results (in|from)
  - (the|a|this|same|end|final) result (in|from)
  - (the|a) lead to
  - (road|roads|path|trail|street|stairs|steps|door|passage|west|east|north|south|long) (lead|leads|leading) to
  - ^(so|thus) far
  - (,|and) so (on|far|forth|do|does|did|is|are|much|many|long|that)
  - (,|and) so (on|forth).
  - ", as (well|in|if|of|a|an|shown|described|opposed|long|far|with|such|is|are|was|were|follows|you|i|we)"
  - (such|well|long|far|soon|much|same|good|many|quickly|fast|simple|easy) as
  - (the|are|is|am|was|be|by|been|i'm) following
  - (look|looks|looked|looking|named|chased|sought|soon) after
  - after (all|that|this|which)
  - (ever|long) since
  - since then
  - (the|a|of|for) killing
  - (just|not|and|and partly|is it) because
  - (and|or) (because of|due to)
  - (not|never|rarely|seldom|don't|doesn't|didn't|won't|cannot|can't) (|always |usually |necessarily )(cause|lead to|result in)
  - (not|never|isn't|aren't|wasn't) (|be )(due to|caused by|because of)
  - (without|not|isn't|aren't|wasn't|never) causing
  - (special|many|my|our|big) thanks to
  - (,|and) so called
  - (help|helps|important|best|possible|difficult|hard|do|shown|found|known|designed|steps) to
  - (not|unwilling|failure|tried|want|wants|need|needs|how|way|ways|try|trying|have|has|had|able|is|be|used|like|going) to
  - (is|are|was|were) due to (be|start|begin|open|arrive|meet|appear)

denials:
  - (no|little|not enough) (|good |clear |scientific |convincing )(evidence|proof) (that|to suggest|to show)
  - (not|never) been (shown|proven|proved|found)
  - (myth|not true|misconception) that
  - (not known|unknown|unclear|not clear) (whether|if)

placeholders: [it, this, that, these, those, which, what, who, they, them, there, he, she, i, we, you, the, a, and, but,
  is, are, was, be, can, may, it is, it's, this is, that is, that's, this can, it can, this may, it may, they can, so,
  me, him, her, us, one, some, other, right, something, anything, also, may be, can be,
  typically, usually, often, sometimes, however, for example, in addition, on the other hand, of course, no, yes,
  thus, the potential, most, many, cases, people]
