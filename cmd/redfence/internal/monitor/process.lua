-- The clock, and the name of the process if INFO is allowed. KEYS[1] only
-- routes the call in a Redis Cluster.
local now, info = redis.call('TIME'), redis.pcall('INFO', 'server')
return {now[1], now[2], type(info) == 'string' and string.match(info, 'run_id:(%x+)') or ''}
