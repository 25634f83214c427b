
-- scan(cursor, pattern, count) answers the next cursor, and the name, value and
-- TTL of each key on this page that looks like a lock.
function ops.scan(at)
  local page = call('SCAN', ARGV[at], 'MATCH', ARGV[at + 1], 'COUNT', ARGV[at + 2])
  local answer, n = {PAGE, page[1]}, 2
  for _, key in ipairs(page[2]) do
    -- An ACL may deny the key, and it may be of another type, or huge.
    local left = redis.pcall('PTTL', key)
    if type(left) == 'number' and left >= 0 then
      local value = redis.pcall('GETRANGE', key, '0', '1099')
      if type(value) == 'table' then
        value = redis.pcall('GET', key) -- release 1 needed no right to GETRANGE
      end
      if type(value) == 'string' and #value < 1100 and string.find(value, '^%x+:%d+:') then
        answer[n + 1], answer[n + 2], answer[n + 3], n = key, value, left, n + 3
      end
    end
  end
  return answer
end
