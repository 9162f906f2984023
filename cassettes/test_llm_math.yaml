interactions:
- request:
    body: '{"model":"smollm2-1.7b","stream":true,"messages":[{"content":"Write the
      one arithmetic expression that solves the problem. Don''t work it out, and write
      nothing else.\n\nProblem: A rope of 18 m is cut into 4 equal pieces. How long
      are 3 of them?\nExpression: 18 / 4 * 3\n\nProblem: 29 raised to the power 0.23\nExpression:
      29 ^ 0.23\n\nProblem: A box holds 24 cans. How many cans are in 17 boxes?\nExpression:","role":"user"}],"stream_options":{"include_usage":true},"temperature":0.0,"max_tokens":200}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:8711/v1/chat/completions
  response:
    body:
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798262595,"id":"chatcmpl-RXcViC9qSXeeAOicuCue1zE3GXk4tJD1","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"2"}}],"created":1798262595,"id":"chatcmpl-RXcViC9qSXeeAOicuCue1zE3GXk4tJD1","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"4"}}],"created":1798262596,"id":"chatcmpl-RXcViC9qSXeeAOicuCue1zE3GXk4tJD1","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" *"}}],"created":1798262596,"id":"chatcmpl-RXcViC9qSXeeAOicuCue1zE3GXk4tJD1","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" "}}],"created":1798262596,"id":"chatcmpl-RXcViC9qSXeeAOicuCue1zE3GXk4tJD1","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"1"}}],"created":1798262596,"id":"chatcmpl-RXcViC9qSXeeAOicuCue1zE3GXk4tJD1","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"7"}}],"created":1798262596,"id":"chatcmpl-RXcViC9qSXeeAOicuCue1zE3GXk4tJD1","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"stop","index":0,"delta":{}}],"created":1798262597,"id":"chatcmpl-RXcViC9qSXeeAOicuCue1zE3GXk4tJD1","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798262597,"id":"chatcmpl-RXcViC9qSXeeAOicuCue1zE3GXk4tJD1","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk","usage":{"completion_tokens":7,"prompt_tokens":143,"total_tokens":150,"prompt_tokens_details":{"cached_tokens":3}},"timings":{"cache_n":3,"prompt_n":140,"prompt_ms":6602.706,"prompt_per_token_ms":47.16218571428571,"prompt_per_second":21.20342780672046,"predicted_n":7,"predicted_ms":1338.92,"predicted_per_token_ms":223.15333333333334,"predicted_per_second":4.4812236728109225}}


        data: [DONE]


        '
    headers:
      content-type:
      - text/event-stream
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
version: 1
