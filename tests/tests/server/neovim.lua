-- What a user does in Neovim. The status is 0 only if the last line is reached.

---@param what string
---@param holds fun(): any
local function await(what, holds)
  assert(vim.wait(60000, holds, 10), 'waited in vain for ' .. what)
end

---@param name string
local function edit(name)
  vim.cmd('edit ' .. name)
  await('the server', function()
    local _, client = next(vim.lsp.buf_get_clients(0))
    return client ~= nil and client.initialized
  end)
end

---@return table?
local function clobber()
  return vim.tbl_filter(function(it) return it.code == 'missing-clobber' end, vim.diagnostic.get(0))[1]
end

vim.o.hidden = true
edit('a.c')
vim.cmd('substitute/nop/incl %%ebx/')
await('a finding', clobber)
assert(vim.fn.getline(1):sub(clobber().col + 1, clobber().end_col) == 'incl %%ebx')

vim.ui.select = function(items, options, choose)
  choose(vim.tbl_filter(function(it) return options.format_item(it):find('clobber') end, items)[1])
end
vim.lsp.buf.code_action()
await('the fix', function() return clobber() == nil end)

edit('a.s')
vim.fn.search('SIZE')
local _, hover = next(vim.lsp.buf_request_sync(0, 'textDocument/hover', vim.lsp.util.make_position_params(), 60000))
assert(hover.result.contents.value:find('SIZE = 16'))
vim.lsp.buf.rename('WIDTH')
await('the rename', function() return vim.fn.getline(2):find('WIDTH') ~= nil end)
vim.cmd('wall')
vim.lsp.buf.definition()
await('the jump', function() return vim.fn.expand('%:t') == 'b.inc' end)
vim.cmd('wqall')
