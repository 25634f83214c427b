-- scan(cursor, pattern) answers the next cursor, and the keys of this page that
-- look like locks.

local page = redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', '500')
local reply = {page[1]}
for _, key in ipairs(page[2]) do
  -- An ACL may deny the key, and it may be of another type.
  local left = redis.pcall('PTTL', key)
  local value = type(left) == 'number' and left > 0 and redis.pcall('GET', key)
  if type(value) == 'string' and string.find(string.sub(value, 1, 60), '^%x+:%d+:') then
    reply[#reply + 1] = key
  end
end
return reply
