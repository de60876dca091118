// The chosen hit: its facts and its place among the scores.

const DATABASES = [
  ["SCOPe", /^[dg]\d[a-z0-9]{3}[a-z0-9._][a-z0-9_]$/, ([id]) => `https://scop.berkeley.edu/sid=${id}`],
  ["ECOD", /^e\d[a-z0-9]{3}[A-Za-z0-9.]+\d$/, ([id]) => `http://prodata.swmed.edu/ecod/complete/domain/${id}`],
  ["CATH", /^(\d[a-z0-9]{3}[A-Za-z0-9]\d\d)(\.pdb)?$/, ([, id]) => `https://www.cathdb.info/version/latest/domain/${id}`],
  ["CATH", /^af_\w+_(\d+(\.\d+){3})$/, ([, code]) => `https://www.cathdb.info/version/latest/superfamily/${code}`],
  ["AlphaFold DB", /^AF-([A-Z0-9]+)-F\d+/, ([, accession]) => `https://alphafold.ebi.ac.uk/entry/${accession}`],
  // BFVD names a model by its accession, with its part and ColabFold's ending. Any other by that name is UniProt's too.
  ["UniProt", /^([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})(_|$)/, ([, accession]) => `https://www.uniprot.org/uniprotkb/${accession}`],
  ["UniParc", /^UPI[\dA-F]{10}(?=_|$)/, ([id]) => `https://www.uniprot.org/uniparc/${id}`],
  ["the PDB", /^(?:pdb)?([1-9](?!\d{3})[a-z0-9]{3})(?:-assembly\d+)?(?:\.(?:cif|pdb|ent)(?:\.gz)?)?(?:(?:_MODEL_\d+)?_\w{1,4}(?:-\d+)?|[a-z0-9]\d?)?$/i, ([, id]) => `https://www.rcsb.org/structure/${id.toUpperCase()}`],
];

const marker = new Marker();
const overlay = new Overlay(byId("overlay"), marker);
const alignment = new AlignmentView(byId("alignment"), marker);
const viewer = new Viewer(byId("viewer"), (positions) => marker.toggle(positions));
marker.views = [overlay, alignment, viewer];

async function drawHit(hit) {
  for (const section of document.querySelectorAll(".of-hit")) section.hidden = !hit;
  if (hit) {
    drawLink(hit);
    drawScores(hit);
  }
  if (hit === marker.hit) return;
  marker.clear();
  marker.hit = hit;
  if (!hit) return;
  drawFacts(hit);
  overlay.show(hit);
  alignment.show(hit);
  offerDownloads(hit);
  await viewer.show(hit, overlay.layers.shared);
}

/** Following it also puts it in the address bar, for browsers that refuse the clipboard. */
function drawLink(hit) {
  const [link, href] = [byId("link"), address.with({ hit: hit.key })];
  if (link.getAttribute("href") !== href) Object.assign(link, { href, textContent: "Copy its link" });
  link.onclick = async () => {
    const isCopied = await navigator.clipboard?.writeText(link.href).then(() => true, () => false);
    put("link", isCopied ? "Link copied" : "Its link is in the address bar");
  };
}

function drawEvidence({ evalue, prob, isReported }) {
  const status = verdictOf(evalue);
  const sentences = [
    evalue === null ? "There is no E-value." : `E = ${evalueText(evalue)}, ${status}.`,
    prob !== null && `Probability of a shared superfamily: ${probText(prob)}.`,
    !isReported && "The search left this hit out, so no table has it.",
  ];
  put("evidence", dot(status), ...unbroken(sentences.filter(Boolean).join(" ")));
}

function drawFacts(hit) {
  const { query, template, pairs, cut, fit } = hit;
  const identical = pairs.filter(([i, k]) => hit.isIdentical(i, k)).length;
  const about = [hit.description, hit.taxname, hit.label, hit.foldName].filter(Boolean).join(", ");
  put("chosen", hit.title(), " ", html("span", { class: "quiet" }, about));
  drawEvidence(hit);
  const facts = [
    pairs.length ? `Residues ${hit.queryRange()} of the query align with ${hit.templateRange()} of the template,` : "Nothing is aligned:",
    `${counted(pairs.length, "pair")}${identical ? `, ${identical} identical` : ""}.`,
    fit && `TM-score ${fit.tmScore.toFixed(2)}; RMSD ${fit.rmsd.toFixed(1)}\u00a0Å, the typical distance between paired CA atoms.`,
    cut && `It is a circular permutation: the template starts over, with ${template.residue(cut[1])}, at the query's ${query.protein.residue(cut[0])}.`,
  ];
  put("facts", ...unbroken(facts.filter(Boolean).join(" ")));

  const [database, pattern, urlOf] = DATABASES.find(([, pattern]) => pattern.test(template.id)) ?? [];
  show("entry", database);
  if (database) Object.assign(byId("entry"), { href: urlOf(template.id.match(pattern)), textContent: `Its entry in ${database}` });
}

function drawScores({ query, domain: { histogram }, score }) {
  show("scores-section", histogram && score !== null);
  if (!histogram || score === null) return;
  const { counts, low, high, knee } = histogram;
  const along = (value) => Math.asinh(value / knee) - Math.asinh(low / knee);
  const left = (value) => `left: ${clamp((100 * along(value)) / along(high), 0, 100)}%`;
  const steps = range(0, 8).flatMap((power) => [1, 3].map((factor) => factor * knee * 10 ** power));
  const spread = [...steps.map((at) => -at).reverse(), 0, ...steps].filter((at) => low <= at && at <= high);
  const numbers = spread.length > 3 ? spread : ticks(low, high, 8);
  // Heights are logarithmic, or the few good scores would vanish beside the crowd.
  const bars = counts.map((count, bin) => {
    const height = (100 * Math.log1p(count)) / Math.log1p(Math.max(...counts));
    return html("span", { style: `${placed([bin, bin], counts.length)}; height: ${height}%`, title: counted(count, "alignment") });
  });
  put(
    "scores",
    html("div", { class: "track bars" }, ...bars, html("span", { id: "marker", style: left(score) })),
    html("div", { class: "track axis" }, ...numbers.map((at) => html("span", { style: left(at) }, rounded(at)))),
  );
  put("place", `${query.scorer} of ${counted(sumOf(counts), "alignment")}; this hit has ${scoreText(score)}`);
}
