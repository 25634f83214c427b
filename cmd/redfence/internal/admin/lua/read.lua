-- read(key) answers nothing if the key is absent. Otherwise it answers the
-- value, or '' for what cannot be a lock: another type, no TTL, or too long.

local left = redis.call('PTTL', ARGV[1])
if left == -2 then
  return {}
end
local value = left >= 0 and redis.pcall('GET', ARGV[1])
return {type(value) == 'string' and #value <= 1100 and value or ''}
