# Real calls to a voice agent, some of which end in a late hang-up or a request for a person
# ("luhf"). By Telepathy Labs (Apache-2.0), whose labels these are. Copy the BETOLD_*.json files
# from github.com/telepathylabsai/BETOLD_dataset into resources/downloads/betold/.
results: results/betold

corpora:
  betold:
    format: json
    files: "{downloads}/betold/BETOLD_*.json"
    turns_key: utterances_annotations
    columns: {role: caller_name}
    user: nlu
    system: nlg

tasks:
  hang_up: &calls
    corpus: betold
    label: luhf
    completed: not_luhf
    windows: [h2t2, t4-avg, h8t8-avg]
    models: [lasso]

  # Completed calls are cut to the lengths of the failed ones, so that length gives nothing away.
  hang_up_matched:
    <<: *calls
    truncate: matched
